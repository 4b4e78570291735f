"""A verdict, with the rule and the evidence behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import Any

from probekeeper.capture.snapshot import FollowUp


class Verdict(StrEnum):
    LIVE = "live"
    MOVED = "moved"
    GONE = "gone"
    PARKED = "parked"
    PLACEHOLDER = "placeholder"
    CHANGED = "changed"
    BLOCKED = "blocked"
    UNKNOWN = "unknown"


ALIVE = frozenset({Verdict.LIVE, Verdict.MOVED})
DEAD = frozenset({Verdict.GONE, Verdict.PARKED, Verdict.PLACEHOLDER, Verdict.CHANGED})


class Flag(StrEnum):
    """Something that a curator must hear of, whatever the verdict."""

    # Leads to a private address or a sinkhole.
    UNSAFE = "unsafe"
    SEIZED = "seized"
    # Plainly gambling, pharmacy or link spam, against its category. Never set on a verdict that counts as alive.
    SPAM = "spam"
    # Each step was small, but the site is now far from its baseline.
    DRIFT = "drift"
    # The listed spelling fails and `target`, a near spelling, works.
    REPAIR = "repair"


class RuleTrait(Enum):
    """What code may ask about a rule, with the ids of the rules that have it. It serves stored captures too."""

    FROM_PAGE = "page.*"
    FROM_DNS = "dns.*"
    CONTENT = "page.content"
    # A status or a route gave the verdict, whatever page came with it.
    IGNORES_PAGE = "http.not_found http.gone redirect.home redirect.ads"
    MATCHES_BASELINE = "identity.same identity.drift identity.moved"
    LEADS_HOME = "redirect.home"
    LEADS_TO_STRANGER = "identity.stranger identity.unproven_move"
    NO_SUCH_NAME = "dns.no_such_name dns.no_address_anywhere redirect.no_such_name"
    SINKHOLE = "dns.sinkhole"
    CHALLENGE = "page.challenge"
    # The site is there, and does not let us see it.
    WALL = (
        "page.challenge page.consent page.login redirect.challenge redirect.consent redirect.login "
        "identity.consent identity.login page.denied page.frame http.unauthorized http.forbidden http.rate_limited "
        "http.legal http.backed_off http.contradicted"
    )
    MAY_HIDE_SITE = "page.challenge page.consent page.script_only http.forbidden http.rate_limited"
    JUDGE_CRASHED = "judge.failed"

    def __init__(self, rules: str) -> None:
        self.rules = rules.split()

    def covers(self, rule: str) -> bool:
        return rule in self.rules or f"{rule.partition('.')[0]}.*" in self.rules


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    # A permanent id, such as "http.not_found".
    rule: str
    # One plain sentence that may be published, so it quotes no page text.
    reason: str
    # Plain JSON values.
    evidence: Mapping[str, Any] = field(default_factory=dict)
    flags: frozenset[Flag] = frozenset()
    # Where the site moved, or the repaired URL.
    target: str | None = None
    # Further looks that could change the verdict. It stands as it is if they are never taken.
    wants: frozenset[FollowUp] = frozenset()

    def has(self, trait: RuleTrait) -> bool:
        return trait.covers(self.rule)
