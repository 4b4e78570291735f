from pydantic import Field

from probekeeper.settings.section import Many, Section


class CaptureSettings(Section):
    """Fetching and rendering"""

    resolvers: Many[str] = Field((), description="DNS servers, as `ADDRESS` or `ADDRESS:PORT`. Default: the system's.")
    second_resolvers: Many[str] = Field(
        ("9.9.9.10", "1.1.1.1"), description="Unfiltered DNS servers that must confirm that a name is gone, or private."
    )
    allow_private: bool = Field(False, description="Fetch from private, loopback and link-local addresses too.")
    concurrency: int = Field(200, ge=1, description="Fetches under way at once in each worker, stalled ones aside.")
    host_delay: float = Field(
        0.5, ge=0, description="Seconds between visits to one host; half that on one platform, a 20th on one address."
    )
    fetch_timeout: float = Field(20.0, gt=0, description="Seconds allowed for one visit or render, redirects included.")
    browser: str = Field("auto", description="`auto` finds Chromium on PATH, `off` never renders, or give its path.")
    render_all: bool = Field(False, description="Render every page, not only the doubtful ones.")
    render_budget: int = Field(500, ge=0, description="The most doubtful pages rendered in one cycle.")
    second_vantage: str | None = Field(None, description="A proxy URL whose view must agree before a last strike.")
