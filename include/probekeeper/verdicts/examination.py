"""Everything that one visit shows by itself, before any comparison with earlier ones."""

from dataclasses import replace
from typing import NamedTuple

from probekeeper.capture.snapshot import Cause, Failure, FollowUp, Response, Snapshot, Stage
from probekeeper.reading.page import read_page, read_snapshot
from probekeeper.reading.record import Reading
from probekeeper.urls import host_of
from probekeeper.verdicts.addresses import find_holder, judge_sinkhole
from probekeeper.verdicts.failures import judge_failure, judge_status
from probekeeper.verdicts.kinds import Finding, PageKind
from probekeeper.verdicts.missing import weigh_missing
from probekeeper.verdicts.pages.classifier import PageClassifier
from probekeeper.verdicts.paths import is_doh_endpoint, is_front_page, names_a_file
from probekeeper.verdicts.records import DEAD, Flag, Judgement, RuleTrait, Verdict
from probekeeper.verdicts.redirects import judge_ad_chain, judge_destination, judge_lost_path, leaves_site
from probekeeper.verdicts.siblings import compare_with_sibling, needs_sibling, unconfirmed
from probekeeper.verdicts.signatures import Signatures

_THIN = frozenset(
    {PageKind.CONTENT, PageKind.EMPTY, PageKind.SCRIPT_ONLY, PageKind.FORWARDING, PageKind.FRAME, PageKind.DOUBTFUL}
)
_SHORT_NOTICE = 300
# A page with this much text is still being served by its owner, whatever stale DNS records say.
_REAL_TEXT = 1500
_HELD_BY = "DNS hands the name to a service that answers with"


class Examination(NamedTuple):
    judgement: Judgement
    # The visit that was judged: after a render, it ends on what the browser showed.
    snapshot: Snapshot
    reading: Reading | None = None

    @property
    def is_content(self) -> bool:
        return self.judgement.has(RuleTrait.CONTENT)


class Examiner:
    def __init__(self, signatures: Signatures, classifier: PageClassifier, *, reads_dns: bool = True) -> None:
        self._signatures, self._classifier, self._reads_dns = signatures, classifier, reads_dns

    def examine(self, snapshot: Snapshot, known: Reading | None = None) -> Examination:
        """Judges a visit by itself. `known` saves a parse if it is the reading of this snapshot, or of its render."""
        fetched = self._examine_visit(snapshot, known)
        render = snapshot.follow_ups.get(FollowUp.RENDER)
        if render is None or not _render_may_decide(fetched):
            return fetched
        rendered = self._examine_visit(_continued(snapshot, render), known)
        judgement = rendered.judgement
        is_no_better = judgement.verdict is Verdict.UNKNOWN and Flag.UNSAFE not in judgement.flags
        if is_no_better and fetched.judgement.verdict is not Verdict.UNKNOWN:
            return fetched
        return rendered._replace(judgement=replace(judgement, evidence={**judgement.evidence, "rendered": True}))

    def _examine_visit(self, snapshot: Snapshot, known: Reading | None) -> Examination:
        """Judges the last page, or one that refreshed to it, as when a parking page leads to its registrar."""
        end = self._examine_end(snapshot, known)
        ends_on_last_hop = snapshot.failure is None or snapshot.failure.stage is Stage.BODY
        passed = snapshot.hops[:-1] if ends_on_last_hop else snapshot.hops
        stop = next((count for count, hop in enumerate(passed, 1) if hop.status == 200 and hop.body), None)
        if stop is None or Flag.UNSAFE in end.judgement.flags or end.judgement.verdict is Verdict.BLOCKED:
            return end
        notice = self._examine_end(replace(snapshot, hops=passed[:stop], failure=None), known)
        return notice if _notice_decides(notice, end) else end

    def _examine_end(self, snapshot: Snapshot, known: Reading | None) -> Examination:
        response, reading, finding, holder = snapshot.final, None, None, None
        if response:
            is_known = known is not None and (known.url, known.byte_count) == (response.url, len(response.body))
            reading = known if is_known else read_snapshot(snapshot)
            finding = self._classifier.classify(reading) if reading else self._classify_notice(snapshot.url, response)
        if self._reads_dns:
            if sinkhole := judge_sinkhole(snapshot, self._signatures, reading, finding):
                return Examination(sinkhole, snapshot, reading)
            holder = find_holder(snapshot, self._signatures, reading, finding)
        if routed := judge_destination(snapshot, self._signatures):
            if snapshot.failure and snapshot.failure.cause is Cause.PRIVATE_ADDRESS and routed.verdict in DEAD:
                routed = judge_failure(snapshot.url, snapshot.failure)
            return Examination(routed, snapshot)
        if response is None and holder and holder.kind is PageKind.FILTER:
            return Examination(holder.judgement("dns", _HELD_BY), snapshot)
        if response is None:
            failure = snapshot.failure or Failure(Stage.HTTP, Cause.OTHER, snapshot.url)
            sold = failure.cause is not Cause.PRIVATE_ADDRESS and judge_ad_chain(snapshot)
            return Examination(
                sold or _noting_parking(judge_failure(snapshot.url, failure), snapshot, holder), snapshot
            )
        judgement = self._judge_answer(snapshot, response, reading, finding, holder)
        return Examination(_doubting_faults(snapshot, response, judgement), snapshot, reading)

    def _judge_answer(
        self,
        snapshot: Snapshot,
        response: Response,
        reading: Reading | None,
        finding: Finding | None,
        holder: Finding | None,
    ) -> Judgement:
        is_thin = finding is None or finding.kind in _THIN
        if label := self._signatures.header(response.headers):
            # Filters stamp the pages that they let through as well.
            if not (finding and finding.kind is PageKind.CONTENT and response.status < 300):
                finding, is_thin = Finding(PageKind(label), {"header": True}), False
        elif response.header("cf-mitigated") == "challenge" or response.header("x-amzn-waf-action"):
            finding, is_thin = Finding(PageKind.CHALLENGE, {"header": True}), False
        if holder and holder.kind is PageKind.FILTER and _is_served_by(holder, snapshot, reading):
            return holder.judgement("dns", _HELD_BY)
        if decided := judge_ad_chain(snapshot) or judge_status(snapshot.url, response, finding):
            if response.status in (404, 410) and decided.verdict is Verdict.GONE:
                return weigh_missing(decided, snapshot, reading, finding)
            return decided
        if finding and not is_thin and finding.kind is not PageKind.NOT_FOUND:
            return finding.judgement()
        if holder and _is_served_by(holder, snapshot, reading):
            return holder.judgement("dns", _HELD_BY)
        if lost := judge_lost_path(snapshot):
            return lost
        if finding is None or (is_thin and (names_a_file(snapshot.url) or is_doh_endpoint(snapshot.url))):
            return Judgement(Verdict.LIVE, "reach.file", "The file or endpoint answers.", {"status": response.status})
        if (
            reading
            and "stated" not in finding.evidence
            and not is_front_page(snapshot.url)
            and needs_sibling(reading, finding)
        ):
            return self._check_sibling(snapshot, reading, finding)
        return finding.judgement()

    def _classify_notice(self, listed_url: str, response: Response) -> Finding | None:
        """Classifies a few words of plain text where a page should be, such as "404 page not found"."""
        is_text = response.header("content-type").lower().partition(";")[0].strip() in ("", "text/plain")
        if not is_text or response.truncated or len(response.body) > _SHORT_NOTICE:
            return None
        if names_a_file(listed_url) or is_doh_endpoint(listed_url):
            return None
        finding = self._classifier.classify(read_page(response.url, response.body, "text/plain"))
        return None if finding.kind is PageKind.CONTENT else finding

    def _check_sibling(self, snapshot: Snapshot, reading: Reading, finding: Finding) -> Judgement:
        sibling = snapshot.follow_ups.get(FollowUp.SIBLING)
        if sibling is None:
            return replace(unconfirmed(finding).judgement(), wants=frozenset({FollowUp.SIBLING}))
        if sibling.final is None:
            return unconfirmed(finding).judgement()
        its_reading = read_snapshot(sibling)
        its_finding = self._classifier.classify(its_reading) if its_reading else None
        return compare_with_sibling(reading, finding, sibling.final, its_reading, its_finding).judgement()


def _notice_decides(notice: Examination, end: Examination) -> bool:
    if not notice.judgement.has(RuleTrait.FROM_PAGE):
        return False
    verdict, arrived = notice.judgement.verdict, end.judgement.verdict is Verdict.LIVE
    if verdict in (Verdict.PARKED, Verdict.BLOCKED) or Flag.SEIZED in notice.judgement.flags:
        return True
    if notice.is_content:
        return not arrived and notice.reading is not None and len(notice.reading.text) >= _REAL_TEXT // 2
    if verdict is Verdict.GONE and not is_front_page(notice.snapshot.url):
        return True
    return verdict in DEAD and not arrived and not end.judgement.has(RuleTrait.MAY_HIDE_SITE)


def _noting_parking(failed: Judgement, snapshot: Snapshot, holder: Finding | None) -> Judgement:
    """Notes that a name which gave no page is a parking service's. It counts once the other port has been tried."""
    is_at_port = snapshot.failure is not None and snapshot.failure.stage in (Stage.CONNECT, Stage.TLS)
    if holder is None or holder.kind is not PageKind.PARKED or snapshot.hops or not is_at_port:
        return failed
    evidence = {**failed.evidence, "parking": holder.evidence}
    return replace(failed, evidence=evidence, wants=frozenset({FollowUp.OTHER_SCHEME}))


def _is_served_by(holder: Finding, snapshot: Snapshot, reading: Reading | None) -> bool:
    # Registrars forward live domains from the addresses on which they park others.
    if leaves_site(snapshot) and holder.evidence["host"] == host_of(snapshot.url):
        return "address" not in holder.evidence
    return reading is None or len(reading.text) < _REAL_TEXT


def _doubting_faults(snapshot: Snapshot, response: Response, judgement: Judgement) -> Judgement:
    """Withholds the verdict if the answer may not be the server's own, or not all of it."""
    if judgement.verdict is Verdict.BLOCKED:
        return judgement
    if fault := next((hop.tls.fault for hop in snapshot.hops if hop.tls and hop.tls.fault), None):
        reason = "The server's TLS certificate is not valid."
        return Judgement(Verdict.UNKNOWN, "tls.certificate", reason, {"fault": fault}, judgement.flags)
    if (
        response.truncated in ("time", "disconnect")
        and judgement.has(RuleTrait.FROM_PAGE)
        and judgement.verdict in DEAD
    ):
        return Judgement(Verdict.UNKNOWN, "body.cut_short", "The page broke off too early to be judged.")
    return judgement


def _render_may_decide(fetched: Examination) -> bool:
    """Tells whether to trust a browser, which adds nothing to a status and follows parking pages to advertisers."""
    judgement, response = fetched.judgement, fetched.snapshot.final
    if FollowUp.RENDER in judgement.wants:
        return True
    is_page = judgement.has(RuleTrait.FROM_PAGE) and response is not None and response.status < 300
    return is_page and judgement.verdict not in (Verdict.PARKED, Verdict.BLOCKED)


def _continued(snapshot: Snapshot, render: Snapshot) -> Snapshot:
    """Extends the visit to where the browser ended."""
    earlier = snapshot.hops[:-1] if render.final and render.final.url == snapshot.hops[-1].url else snapshot.hops
    seen = {hop.url for hop in earlier}
    later = (*(hop for hop in render.hops[:-1] if hop.url not in seen), *render.hops[-1:])
    dns, facts = (*snapshot.dns, *render.dns), {**snapshot.facts, "rendered": True}
    return replace(snapshot, hops=(*earlier, *later), failure=render.failure, dns=dns, facts=facts)
