"""Decides which dead URLs are retired at once, which wait for a curator, and which stay."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from probekeeper.curation.listed import Case, ListedRow
from probekeeper.curation.proposals import Action, Draft, Strength
from probekeeper.history.status import Observation, count_strikes, struck_out
from probekeeper.lists.records import GLOBAL
from probekeeper.settings import Policy
from probekeeper.settings.groups import CycleSettings
from probekeeper.witnesses.blocking import Blocking
from probekeeper.witnesses.testimony import Testimony

BRAKE_WINDOW = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Death:
    """The evidence against a dead URL, recent enough to act on."""

    strikes: tuple[Observation, ...]
    # Every dead verdict since it was last alive, counted or not.
    streak: tuple[Observation, ...]
    seized: bool = False
    # Since its last dead verdict it has shown a wall, behind which the site may be back.
    is_walled: bool = False
    # The visits between its deciding strikes that gave no evidence.
    silent_visits: int = 0
    testimony: Testimony | None = None
    # OONI should have said where it is blocked, and has not yet.
    awaits_ooni: bool = False

    @property
    def blocked_in(self) -> Sequence[Blocking]:
        return (self.testimony and self.testimony.blocked_in) or ()


@dataclass(slots=True)
class Retirements:
    automatic: list[Draft] = field(default_factory=list)
    waiting: list[Draft] = field(default_factory=list)
    # Those that an earlier cycle found too many. They stay a curator's, however few are left.
    held: list[Draft] = field(default_factory=list)
    # By URL, the reasons of those that an incident holds, and that nothing else would keep on the list.
    ready: dict[str, str] = field(default_factory=dict)
    # Additions to the lists of countries that still block a dead global URL.
    relocations: list[Draft] = field(default_factory=list)
    kept_as_blocked: int = 0


def plan_retirements(
    rows: Sequence[ListedRow],
    deaths: Mapping[int, Death],
    policy: Policy,
    rule: CycleSettings,
    offered_as_pins: Collection[str] = (),
    in_incidents: Collection[str] = (),
    country: str | None = None,
) -> Retirements:
    """Sorts one list's dead rows. `country` is the list's, in lower case."""
    plan = Retirements()
    for row in rows:
        death = deaths.get(row.url_id)
        if death is None or row.case is None or row.retired or row.pinned:
            continue
        blocked_in = death.blocked_in if policy.keep_if_blocked else ()
        if any(blocking.country == country for blocking in blocked_in):
            plan.kept_as_blocked += 1
            continue
        draft = _retirement(row, death, row.case)
        if row.url in in_incidents:
            if not (blocked_in or death.seized or _witnesses_doubt(death, policy)):
                plan.ready[row.url] = draft.reason
            continue
        doubt = row.case.waits_because or _doubt(death, policy, rule, row.url in offered_as_pins)
        if not doubt and blocked_in and not country:
            doubt = f"It is still blocked in {', '.join(blocking.country.upper() for blocking in blocked_in)}."
        if row.case.is_held:
            plan.held.append(held(draft, row.case.waits_because))
        elif doubt:
            plan.waiting.append(_waiting(draft, doubt))
        else:
            plan.automatic.append(draft)
        if row.list_name.lower() == GLOBAL:
            plan.relocations += [_relocation(row, blocking, row.case) for blocking in blocked_in]
    return plan


def too_many(retiring: int, listed: int, lately: int, policy: Policy) -> str | None:
    """Says why these are too many retirements, or None. `lately` counts those already made in the window."""
    if retiring and retiring >= listed:
        return "Retiring these URLs would empty the list."
    total, size = retiring + lately, listed + lately
    if retiring and total > policy.max_retire_share * size and total > policy.max_retire_rows:
        return f"Retiring {total} of the list's {size} URLs within {BRAKE_WINDOW.days} days needs a curator."
    return None


def held(draft: Draft, why: str) -> Draft:
    return _waiting(replace(draft, evidence={**draft.evidence, "held": True}), why)


def _waiting(draft: Draft, why: str) -> Draft:
    """Adds why the draft waits to its evidence. It stays out of `reason`, which is published."""
    return replace(draft, evidence={**draft.evidence, "waits_because": why})


def _retirement(row: ListedRow, death: Death, case: Case) -> Draft:
    first, last = death.strikes[0].at.date(), death.strikes[-1].at.date()
    count = len(death.strikes)
    when = f"on {count} visits from {first} to {last}" if count > 1 else f"on {last}"
    draft = row.draft(
        Action.RETIRE,
        f"{death.streak[-1].verdict.capitalize()}: {row.reason} Found dead {when}.",
        **case.draft_fields,
        evidence={"verdict": death.streak[-1].verdict, "strikes": [strike.at.isoformat() for strike in death.strikes]},
        score=0.9,
    )
    draft = testified(draft, death.testimony)
    # The site behind a seizure notice or a wall may live, whoever else saw it gone.
    return replace(draft, strength=Strength.UNCONFIRMED) if death.seized or death.is_walled else draft


def testified(draft: Draft, testimony: Testimony | None) -> Draft:
    """Adds what the witnesses said to a draft's reason and evidence, and sets its strength."""
    if testimony is None or not (testimony.facts or testimony.failed or testimony.blocked_in is not None):
        return draft
    return replace(
        draft,
        reason=f"{draft.reason} {testimony.sentence}." if testimony.sentence else draft.reason,
        evidence={**draft.evidence, "witnesses": testimony.to_json()},
        strength=Strength(testimony.strength),
    )


def _doubt(death: Death, policy: Policy, rule: CycleSettings, offered_as_pin: bool) -> str | None:
    if death.seized:
        return "The site was seized. That seizure may be the censorship that probes should measure."
    if death.is_walled:
        return "Later it showed a challenge or another wall, such as a login. The site may be back behind it."
    deciding = death.strikes[-rule.strikes :]
    if death.silent_visits > len(deciding) and (deciding[-1].at - deciding[0].at).days > rule.unreachable_days:
        return "It was found dead only a few times, far apart. Most other visits gave no evidence."
    # One 404 must not turn two doubtful strikes into a retirement without asking.
    plain = count_strikes((seen for seen in death.streak if seen.verdict in policy.auto_retire), rule)
    if death.streak[-1].verdict not in policy.auto_retire or not struck_out(plain, rule):
        return "The list's policy says that a curator must decide about this verdict."
    if offered_as_pin:
        return "Its notes say that it is kept on purpose."
    return _witnesses_doubt(death, policy)


def _witnesses_doubt(death: Death, policy: Policy) -> str | None:
    if death.testimony and death.testimony.says_alive:
        return "A witness saw it alive, so the fault may be on our way to it."
    if death.testimony and death.testimony.may_be_seized:
        return "It may have been seized. A seizure may be the censorship that probes should measure."
    if death.awaits_ooni and policy.keep_if_blocked:
        return "OONI could not be asked whether it is still blocked."
    return None


def _relocation(row: ListedRow, blocking: Blocking, case: Case) -> Draft:
    country = blocking.country.upper()
    measured = f"{blocking.confirmed} confirmed blocks and {blocking.anomalies} anomalies"
    return Draft(
        blocking.country,
        Action.ADD,
        row.url,
        row.category_code,
        f"Dead and proposed for removal from the global list, but still blocked in {country}: "
        f"OONI has {measured} in {blocking.measurements} measurements.",
        **case.draft_fields,
        evidence={"notes": f"Moved from the global list, as OONI sees it blocked in {country}"},
        score=1,
    )
