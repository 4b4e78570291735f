"""All settings as one flat record, and each list's policy."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from probekeeper.settings.groups import (
    AdditionPolicy,
    ApprovalPolicy,
    CaptureSettings,
    CycleSettings,
    OperationSettings,
    PublishSettings,
    RetirementPolicy,
    ReviewSettings,
    ScheduleSettings,
    ServiceSettings,
    StoreSettings,
    TopicSettings,
    VerdictSettings,
)


class Policy(RetirementPolicy, AdditionPolicy, ApprovalPolicy):
    """The settings that a `[lists.NAME]` table may override."""


class Settings(
    StoreSettings,
    CycleSettings,
    ScheduleSettings,
    CaptureSettings,
    VerdictSettings,
    Policy,
    TopicSettings,
    ServiceSettings,
    PublishSettings,
    ReviewSettings,
    OperationSettings,
):
    home: Path
    lists: dict[str, Policy] = Field(default_factory=dict)

    def policy_for(self, list_name: str) -> Policy:
        own = self.lists.get(list_name.lower())
        overridden = own.model_fields_set if own else set()
        return Policy.model_construct(
            **{name: getattr(own if name in overridden else self, name) for name in Policy.model_fields}
        )

    def path(self, value: str) -> Path:
        """Resolves a path from a setting. A relative one starts at the home."""
        return self.home / Path(value).expanduser()

    @property
    def blocking_source(self) -> Literal["ooni", "off"] | Path:
        """The choice that `blocking_evidence` makes. Leaving OONI out of `witnesses` turns it off too."""
        word = self.blocking_evidence.lower()
        if word == "ooni":
            return "ooni" if "ooni" in self.witnesses else "off"
        return "off" if word == "off" else self.path(self.blocking_evidence)

    @property
    def witness_archive(self) -> str:
        """The address of the archive that testifies. Common Crawl cannot: it takes a query for every month."""
        return self.backfill_archive if "://" in self.backfill_archive else self.wayback_url

    def s3_login(self) -> dict[str, str]:
        """Returns boto3.Session arguments that win over the AWS_* variables. Only an Airflow connection gives any."""
        return {}


def files_in_settings(settings: Settings) -> dict[Path, str]:
    """Returns each file that a setting names, with that setting's name."""
    evidence = str(source) if isinstance(source := settings.blocking_source, Path) else None
    named = [("deny_file", policy.deny_file) for policy in (settings, *settings.lists.values())]
    named += [("suggestions_file", settings.suggestions_file), ("blocking_evidence", evidence)]
    return {settings.path(value).resolve(): setting for setting, value in named if value}
