from typing import Literal

from pydantic import Field

from probekeeper.settings.section import Many, Section


class RetirementPolicy(Section):
    """What leaves a list (also per list)"""

    auto_retire: Many[Literal["gone", "parked", "placeholder", "changed"]] = Field(
        ("gone", "parked", "placeholder"), description="Verdicts that retire a dead URL without asking."
    )
    max_retire_share: float = Field(
        0.25,
        ge=0,
        le=1,
        description="Retirements wait for a curator if they would take more of a list than this in 30 days...",
    )
    max_retire_rows: int = Field(10, ge=0, description="...and more rows than this, or would empty it.")
    keep_if_blocked: bool = Field(True, description="Keep a dead URL on the lists of countries that still block it.")
    deny: Many[str] = Field(
        (), description="Domains, suffixes (`.il`) or URL prefixes that may not join the list, nor the global one."
    )
    deny_file: str | None = Field(None, description="A file of more deny rules, one a line.")
