"""What all the witnesses said of one URL. Only their facts are stored, and each conclusion is derived from those."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import date, timedelta
from functools import cached_property
from typing import Any, Self
from urllib.parse import urlencode

from probekeeper.lists.records import country_of
from probekeeper.settings.groups import WITNESSES
from probekeeper.urls import OONI_EXPLORER
from probekeeper.witnesses.blocking import Blocking
from probekeeper.witnesses.records import Facts, Opinion, ProofLink, Question, place_name, witness_named

_EXPLORER_SPAN = timedelta(days=90)


@dataclass(frozen=True)
class Testimony:
    question: Question
    day: date
    # By witness. One that was not asked, or failed, has none.
    facts: Mapping[str, Facts] = field(default_factory=dict)
    # The countries that still block the URL; None if that is not known.
    blocked_in: tuple[Blocking, ...] | None = None
    failed: tuple[str, ...] = ()
    # The question's countries in which no measurement is known, so that nothing shows the URL to be free there.
    unmeasured_in: tuple[str, ...] = ()

    # Keeps pytest from taking the class for a test.
    __test__ = False

    @cached_property
    def opinions(self) -> dict[str, Opinion]:
        return {
            name: witness_named(name).interpret(self.facts[name], self.question, self.day)
            for name in WITNESSES
            if name in self.facts
        }

    @property
    def confirmed_by(self) -> list[str]:
        return [name for name, opinion in self.opinions.items() if opinion.confirms_death and self.question.is_suspect]

    @property
    def says_alive(self) -> list[str]:
        return [name for name, opinion in self.opinions.items() if opinion.says_alive]

    @property
    def may_be_seized(self) -> bool:
        return any(opinion.may_be_seized for opinion in self.opinions.values())

    @property
    def registered_anew(self) -> date | None:
        return next(filter(None, (opinion.registered_anew for opinion in self.opinions.values())), None)

    @property
    def strength(self) -> str:
        """`confirmed` if a witness agrees with the death, and none speaks against it. A seizure looks like a death."""
        return "confirmed" if self.confirmed_by and not self.says_alive and not self.may_be_seized else "unconfirmed"

    def is_blocked_for(self, list_name: str) -> list[Blocking]:
        """The blocks that bind a list: its own country's, or all of them for a list of no country."""
        own = country_of(list_name)
        return [blocking for blocking in self.blocked_in or () if own in (None, blocking.country.upper())]

    @property
    def sentence(self) -> str:
        """All that is known, without a full stop. It quotes no page, so it may be published."""
        clauses = [clause for opinion in self.opinions.values() for clause in opinion.clauses]
        text = "; ".join([*clauses, *self._blocking_clauses()])
        return text[:1].upper() + text[1:]

    @property
    def links(self) -> list[ProofLink]:
        links = [link for opinion in self.opinions.values() for link in opinion.links]
        if self.blocked_in is not None or "ooni" in self.facts:
            blocking = [blocking.country for blocking in self.blocked_in or ()]
            links += map(self._explorer_link, dict.fromkeys([*self.question.countries, *blocking]) or [""])
        return links

    def _blocking_clauses(self) -> list[str]:
        if self.blocked_in is None:
            return []
        blocked = {blocking.country: blocking for blocking in self.blocked_in}
        clauses = [f"still blocked in {place_name(code)} ({_how_often(seen)})" for code, seen in blocked.items()]
        others = [code for code in self.question.countries if code not in blocked]
        if free := [place_name(code) for code in others if code not in self.unmeasured_in]:
            clauses.append(f"not blocked in {' or '.join(free)}")
        if unknown := [place_name(code) for code in others if code in self.unmeasured_in]:
            clauses.append(f"not known to be blocked in {' or '.join(unknown)}")
        return clauses or ["not known to be blocked anywhere"]

    def _explorer_link(self, country: str) -> ProofLink:
        # Dated, so that it still shows the same measurements when a reviewer opens it.
        span = {"since": str(self.day - _EXPLORER_SPAN), "until": str(self.day + timedelta(days=1))}
        query = {"test_name": "web_connectivity", "input": self.question.url, **span}
        if not country:
            return ProofLink("OONI Explorer", f"{OONI_EXPLORER}?{urlencode(query)}")
        query["probe_cc"] = country.upper()
        return ProofLink(f"OONI Explorer, {place_name(country)}", f"{OONI_EXPLORER}?{urlencode(query)}")

    def to_json(self) -> dict[str, Any]:
        return {
            "question": self.question.to_json(),
            "day": self.day.isoformat(),
            "facts": dict(self.facts),
            "blocked_in": None if self.blocked_in is None else [*map(asdict, self.blocked_in)],
            "failed": [*self.failed],
            "unmeasured_in": [*self.unmeasured_in],
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        blocked_in = None if data["blocked_in"] is None else tuple(Blocking(**row) for row in data["blocked_in"])
        question, day = Question.from_json(data["question"]), date.fromisoformat(data["day"])
        unmeasured_in = tuple(data.get("unmeasured_in", ()))
        return cls(question, day, data["facts"], blocked_in, tuple(data["failed"]), unmeasured_in)

    @classmethod
    def of(cls, evidence: Mapping[str, Any] | None) -> Self | None:
        """The testimony in a proposal's evidence, if it has any."""
        return cls.from_json(data) if (data := (evidence or {}).get("witnesses")) else None


def _how_often(blocking: Blocking) -> str:
    counts = {"confirmed": blocking.confirmed, "anomalous": blocking.anomalies}
    seen = " and ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    return f"{seen} of {blocking.measurements} measurements"
