"""What a witness is asked, and what its answer comes to."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, cast

from probekeeper.lists.countries import country_name
from probekeeper.settings import Settings
from probekeeper.verdicts.records import ALIVE, RuleTrait, Verdict

if TYPE_CHECKING:
    from probekeeper.workspace import Workspace

# What one witness said of one URL, as plain JSON. With "partial" set, it is used but not cached.
Facts = Mapping[str, Any]

_ALWAYS_RECENT = timedelta(days=14)
_NEVER_RECENT = timedelta(days=90)
_DAYS = ("listed_on", "failing_since", "last_alive", "visited_on")


@dataclass(frozen=True, slots=True)
class Question:
    """A listed URL, with what we ourselves saw of it."""

    url: str
    listed_on: date | None = None
    # Those of its lists, in lower case.
    countries: tuple[str, ...] = ()
    verdict: Verdict | None = None
    rule: str = ""
    categories: Collection[str] = ()
    failing_since: date | None = None
    last_alive: date | None = None
    # Witnesses are asked again after each new visit. None is today.
    visited_on: date | None = None
    # The site as we knew it, as a Baseline's JSON. It holds page text, so it stays out of the evidence.
    baseline: Mapping[str, Any] | None = field(default=None, compare=False)

    @property
    def is_suspect(self) -> bool:
        return self.verdict not in ALIVE

    @property
    def has_no_address(self) -> bool:
        return RuleTrait.FROM_DNS.covers(self.rule) and self.verdict in (Verdict.GONE, Verdict.UNKNOWN)

    def recent_from(self, day: date) -> date:
        """The first day on which a sign of life speaks against us: two weeks back, or when our failures began."""
        return min(day - _ALWAYS_RECENT, max(self.failing_since or day, day - _NEVER_RECENT))

    def to_json(self) -> dict[str, Any]:
        days = {name: day.isoformat() for name in _DAYS if (day := getattr(self, name))}
        ours = {"verdict": self.verdict and self.verdict.value, "rule": self.rule}
        return {"url": self.url, "countries": [*self.countries], "categories": [*self.categories], **ours, **days}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        days: dict[str, Any] = {name: date.fromisoformat(data[name]) for name in _DAYS if name in data}
        return cls(
            data["url"],
            countries=tuple(data["countries"]),
            verdict=data["verdict"] and Verdict(data["verdict"]),
            rule=data["rule"],
            categories=tuple(data["categories"]),
            **days,
        )


def place_name(country: str) -> str:
    return country_name(country) or country.upper()


class ProofLink(NamedTuple):
    label: str
    url: str


@dataclass(frozen=True, slots=True)
class Opinion:
    """What one witness's facts mean. The default is no evidence."""

    # Parts of a sentence that may be published, each beginning in lower case.
    clauses: tuple[str, ...] = ()
    links: tuple[ProofLink, ...] = ()
    confirms_death: bool = False
    says_alive: bool = False
    may_be_seized: bool = False
    registered_anew: date | None = None


class Witness(Protocol):
    """A module of this package that `WITNESSES` names. Only `ask` may load an HTTP library, which is slow."""

    def cache_key(self, settings: Settings, question: Question) -> object:
        """All that the answer depends on, as JSON; None if this is no question for the witness."""

    def ask(self, ws: "Workspace", questions: Sequence[Question], as_of: datetime) -> Iterator[tuple[str, Facts]]:
        """Yields facts by URL as they come. Raises ServiceError at the end if some could not be had."""

    def interpret(self, facts: Facts, question: Question, day: date) -> Opinion:
        """A pure rule."""


def witness_named(name: str) -> Witness:
    return cast(Witness, import_module(f"{__package__}.{name}"))
