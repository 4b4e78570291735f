"""Near spellings of a failing URL: which to try, and what their verdicts say of the listed one."""

from dataclasses import replace

from probekeeper.capture.snapshot import Cause, FollowUp, Snapshot, Stage
from probekeeper.platforms import is_tenant
from probekeeper.urls import host_of, site_of
from probekeeper.verdicts.kinds import Finding, PageKind
from probekeeper.verdicts.paths import has_stray_slash, is_front_page
from probekeeper.verdicts.records import ALIVE, DEAD, Flag, Judgement, RuleTrait, Verdict

_REPAIRS = {
    FollowUp.REPAIR: ("repair.slash", "without its final slash"),
    FollowUp.OTHER_SCHEME: ("repair.scheme", "under the other scheme"),
    FollowUp.WWW_TWIN: ("repair.www", "with `www.` added or taken away"),
}
_NAMELESS = (Cause.NO_SUCH_NAME, Cause.NO_ADDRESS)


def other_spellings(snapshot: Snapshot, judgement: Judgement) -> list[FollowUp]:
    """Lists the spellings that are worth a try, the nearest first."""
    host, failure = host_of(snapshot.url), snapshot.failure
    if failure and failure.cause in _NAMELESS and host_of(failure.url) == host:
        return [FollowUp.WWW_TWIN]
    # On a subdomain, a wildcard record would make some other site its twin.
    has_twin = host.removeprefix("www.") == site_of(host) and not is_tenant(host)
    has_met_twin = len({host_of(hop.url) for hop in snapshot.hops if site_of(host_of(hop.url)) == site_of(host)}) > 1
    twin = [FollowUp.WWW_TWIN] if has_twin and not has_met_twin else []
    if FollowUp.OTHER_SCHEME in judgement.wants:
        return [FollowUp.OTHER_SCHEME, *twin]
    is_refutable = judgement.verdict in (Verdict.GONE, Verdict.PARKED, Verdict.PLACEHOLDER)
    if not is_refutable or judgement.has(RuleTrait.FROM_DNS) or Flag.SEIZED in judgement.flags:
        return []
    is_gone = judgement.verdict is Verdict.GONE
    spellings = [FollowUp.REPAIR] if is_gone and has_stray_slash(snapshot.url) else []
    if len({hop.url.partition(":")[0] for hop in snapshot.hops if host_of(hop.url) == host}) < 2:
        spellings.append(FollowUp.OTHER_SCHEME)
    # One missing page says nothing against its host name.
    return spellings if is_gone and not is_front_page(snapshot.url) else spellings + twin


def speak_for(snapshot: Snapshot, listed: Judgement, kind: FollowUp, found: Judgement) -> Judgement | None:
    """Gives the listed URL's verdict, if the verdict on one of its spellings decides it."""
    tried = snapshot.follow_ups[kind].url
    evidence = {**found.evidence, "listed_spelling": listed.rule, "tried": tried}
    # A failed connection showed nothing. The other port speaks for it only about the domain as a whole.
    is_other_port = kind is FollowUp.OTHER_SCHEME and listed.verdict is Verdict.UNKNOWN
    is_taken = is_other_port and (found.verdict is Verdict.PARKED or Flag.SEIZED in found.flags)
    if is_other_port and snapshot.failure and snapshot.failure.stage is Stage.TLS:
        # The site may well stand behind its bad certificate, whatever else port 80 serves.
        decides = is_taken
    elif found.verdict is Verdict.LIVE:
        rule, how = _REPAIRS[kind]
        reason = f"The URL fails as listed, but works {how}."
        return Judgement(Verdict.LIVE, rule, reason, evidence, found.flags | {Flag.REPAIR}, tried)
    else:
        is_lost = listed.verdict in DEAD or _has_no_address(snapshot)
        # A bare 403 is also what a server says for a name or a scheme that it was not set up for.
        wall = RuleTrait.WALL if snapshot.failure and kind is FollowUp.WWW_TWIN else RuleTrait.CHALLENGE
        decides = (
            found.verdict in ALIVE
            or Flag.SPAM in found.flags
            or is_taken
            or (is_other_port and found.verdict is Verdict.CHANGED)
            or (is_lost and found.has(wall))
        )
    return replace(found, evidence=evidence, wants=frozenset()) if decides else None


def when_none_works(snapshot: Snapshot, listed: Judgement, found: dict[FollowUp, Judgement]) -> Judgement:
    """Gives the verdicts that hold only once the other spellings have failed too."""
    twin, other_port = found.get(FollowUp.WWW_TWIN), found.get(FollowUp.OTHER_SCHEME)
    if twin and _has_no_address(snapshot):
        if twin.verdict in DEAD or _has_no_address(snapshot.follow_ups[FollowUp.WWW_TWIN]):
            reason = "The name has no address; a second resolver agrees, and its `www.` twin does not work either."
            return Judgement(Verdict.GONE, "dns.no_address_anywhere", reason, listed.evidence)
    elif other_port and (parking := listed.evidence.get("parking")):
        visit = snapshot.follow_ups[FollowUp.OTHER_SCHEME]
        is_shut = not visit.hops and visit.failure is not None and visit.failure.cause is Cause.REFUSED
        if (is_shut or other_port.verdict in DEAD) and listed.evidence["cause"] != Cause.TIMEOUT:
            return replace(
                Finding(PageKind.PARKED, parking).judgement("dns"),
                reason="DNS hands the name to a parking service, and no site answers on either port.",
            )
    return listed


def _has_no_address(snapshot: Snapshot) -> bool:
    failure = snapshot.failure
    return failure is not None and failure.cause is Cause.NO_ADDRESS and not snapshot.hops
