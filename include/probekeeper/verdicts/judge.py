"""Turns a snapshot, with the further looks attached to it, into a verdict."""

import hashlib
import logging
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from probekeeper.capture.snapshot import Cause, FollowUp, Snapshot
from probekeeper.reading.fingerprint import are_near_duplicates
from probekeeper.reading.page import read_snapshot
from probekeeper.reading.record import Reading
from probekeeper.verdicts.addresses import names_a_sinkhole
from probekeeper.verdicts.baseline import Baseline
from probekeeper.verdicts.examination import Examination, Examiner
from probekeeper.verdicts.identity.comparison import recognise
from probekeeper.verdicts.identity.model import MODEL_FILE as SAMENESS_MODEL
from probekeeper.verdicts.pages.classifier import PageClassifier
from probekeeper.verdicts.pages.model import PageModel
from probekeeper.verdicts.public_signatures import decode_signatures
from probekeeper.verdicts.records import ALIVE, DEAD, Flag, Judgement, RuleTrait, Verdict
from probekeeper.verdicts.redirects import judge_rotation
from probekeeper.verdicts.sameness import accept_as_site, judge_identity
from probekeeper.verdicts.signatures import DATA, Signatures, built_in_digest
from probekeeper.verdicts.spellings import other_spellings, speak_for, when_none_works

log = logging.getLogger(__name__)

# Raise this whenever a change to the code can change a verdict.
RULES_VERSION = 7
BUILT_IN_MODEL = DATA / "page-model.json"


class Assessment(NamedTuple):
    judgement: Judgement
    reading: Reading | None
    # The baseline for the URL's next capture.
    baseline: Baseline | None


@cache
def _built_in_model() -> tuple[PageModel, bytes]:
    data = BUILT_IN_MODEL.read_bytes()
    return PageModel.from_bytes(data), data


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]


class Judge:
    def __init__(self, refreshed_signatures: bytes | None = None, model: bytes | None = None) -> None:
        """Raises InputError if the signatures or the model cannot be used."""
        self._signatures = Signatures(decode_signatures(refreshed_signatures) if refreshed_signatures else None)
        page_model, model = (PageModel.from_bytes(model), model) if model else _built_in_model()
        self._examiner = Examiner(self._signatures, PageClassifier(self._signatures, page_model))
        self._without_weak_signs = Examiner(
            self._signatures, PageClassifier(self._signatures, None, reads_markup=False), reads_dns=False
        )
        signatures = _digest(built_in_digest().encode() + (refreshed_signatures or b""))
        self.version = f"r{RULES_VERSION}-s{signatures}-m{_digest(model + SAMENESS_MODEL.read_bytes())}"

    def assess(
        self,
        snapshot: Snapshot,
        baseline: Baseline | None = None,
        categories: Collection[str] = (),
        reading: Reading | None = None,
        *,
        is_accepted: bool = False,
    ) -> Assessment:
        """Judges a snapshot. It never raises, since one hostile page must not stop a cycle.

        A snapshot that a curator accepted starts a new baseline, if it shows a page with content.
        """
        try:
            if is_accepted:
                baseline = self._accept(snapshot, reading) or baseline
            assessment = self._judge_visit(snapshot, baseline, categories, reading)
            assessment = _look_again(snapshot, assessment, baseline)
            assessment = self._try_other_spellings(snapshot, assessment, baseline, categories)
            if assessment.judgement.verdict in DEAD and FollowUp.SECOND_VANTAGE in snapshot.follow_ups:
                assessment = self._ask_second_vantage(snapshot, assessment, baseline, categories)
        except Exception as error:
            log.warning("Could not judge %r: %r", snapshot.url, error)
            log.debug("The fault in full:", exc_info=True)
            reason = "The answer could not be judged."
            failed = Judgement(Verdict.UNKNOWN, "judge.failed", reason, {"error": type(error).__name__})
            return Assessment(failed, None, baseline)
        judgement = assessment.judgement
        return assessment._replace(judgement=replace(judgement, wants=judgement.wants.difference(snapshot.follow_ups)))

    def _accept(self, snapshot: Snapshot, reading: Reading | None) -> Baseline | None:
        outcome = self._examiner.examine(snapshot, reading)
        if not outcome.is_content and _may_rest_on_weak_signs(outcome):
            outcome = self._without_weak_signs.examine(snapshot, outcome.reading)
        if not outcome.is_content or outcome.reading is None:
            return None
        started = accept_as_site(outcome.snapshot, outcome.reading)
        # A login or consent page is not the site.
        return started if self._identify(outcome, started, ()).judgement.verdict in ALIVE else None

    def _judge_visit(
        self, snapshot: Snapshot, baseline: Baseline | None, categories: Collection[str], reading: Reading | None = None
    ) -> Assessment:
        """Judges one visit. DNS, markup and the page model cannot outweigh a page that matches its baseline."""
        outcome = self._examiner.examine(snapshot, reading)
        if baseline and outcome.reading and _may_rest_on_weak_signs(outcome):
            plainly = self._without_weak_signs.examine(snapshot, reading if snapshot.follow_ups else outcome.reading)
            if plainly.is_content and _may_be_overruled(outcome, plainly, baseline):
                matched = self._identify(plainly, baseline, categories)
                if matched.judgement.has(RuleTrait.MATCHES_BASELINE):
                    evidence = {**matched.judgement.evidence, "overruled": outcome.judgement.rule}
                    return matched._replace(judgement=replace(matched.judgement, evidence=evidence))
        return self._identify(outcome, baseline, categories)

    def _identify(self, outcome: Examination, baseline: Baseline | None, categories: Collection[str]) -> Assessment:
        if outcome.reading and baseline and outcome.judgement.has(RuleTrait.IGNORES_PAGE):
            refuted = _refuted_by_baseline(outcome, baseline, categories)
            return refuted or Assessment(outcome.judgement, outcome.reading, baseline)
        if not outcome.is_content or outcome.reading is None:
            return Assessment(outcome.judgement, outcome.reading, baseline)
        judgement, baseline = judge_identity(outcome.snapshot, outcome.reading, baseline, categories)
        evidence, wants = (
            {**outcome.judgement.evidence, **judgement.evidence},
            outcome.judgement.wants | judgement.wants,
        )
        return Assessment(replace(judgement, evidence=evidence, wants=wants), outcome.reading, baseline)

    def _try_other_spellings(
        self, snapshot: Snapshot, listed: Assessment, baseline: Baseline | None, categories: Collection[str]
    ) -> Assessment:
        """Tries a failing URL without its stray slash, under the other scheme, and at its www twin."""
        spellings, found, decisive = other_spellings(snapshot, listed.judgement), {}, []
        for kind in spellings:
            if (follow_up := snapshot.follow_ups.get(kind)) is None:
                continue
            other = self._judge_visit(follow_up, baseline, categories)
            if decided := speak_for(snapshot, listed.judgement, kind, other.judgement):
                decisive.append(other._replace(judgement=decided))
            found[kind] = other.judgement
        if decisive:
            # A spelling that works outweighs one that is dead.
            return min(decisive, key=lambda one: (one.judgement.verdict not in ALIVE, one.judgement.verdict in DEAD))
        judgement = when_none_works(snapshot, listed.judgement, found)
        return listed._replace(judgement=replace(judgement, wants=judgement.wants | set(spellings)))

    def _ask_second_vantage(
        self, snapshot: Snapshot, ours: Assessment, baseline: Baseline | None, categories: Collection[str]
    ) -> Assessment:
        view = snapshot.follow_ups[FollowUp.SECOND_VANTAGE]
        theirs = self._judge_visit(view, baseline, categories).judgement
        evidence = {**ours.judgement.evidence, "second_vantage": theirs.rule}
        if theirs.verdict in DEAD or (ours.judgement.has(RuleTrait.NO_SUCH_NAME) and _proxy_found_no_host(view)):
            return ours._replace(judgement=replace(ours.judgement, evidence=evidence))
        reason = f"It looks {ours.judgement.verdict} from here, but a second vantage does not confirm that."
        evidence["first_vantage"] = ours.judgement.rule
        doubted = Judgement(Verdict.UNKNOWN, "vantage.unconfirmed", reason, evidence, ours.judgement.flags)
        return Assessment(doubted, ours.reading, baseline)


def _may_rest_on_weak_signs(outcome: Examination) -> bool:
    judgement = outcome.judgement
    if outcome.reading is None or outcome.is_content:
        return False
    if judgement.has(RuleTrait.SINKHOLE):
        return "address" in judgement.evidence and not names_a_sinkhole(outcome.snapshot, outcome.reading)
    return (
        judgement.has(RuleTrait.FROM_DNS) or judgement.has(RuleTrait.FROM_PAGE)
    ) and Flag.UNSAFE not in judgement.flags


def _may_be_overruled(doubted: Examination, plainly: Examination, baseline: Baseline) -> bool:
    # A not-found page wears its site's menus, so being the same site is not enough.
    if doubted.judgement.verdict is Verdict.GONE:
        return plainly.reading is not None and recognise(plainly.reading.fingerprint, baseline) is not None
    # A sinkhole's few words may have become the baseline before its address was known.
    return not (doubted.judgement.has(RuleTrait.SINKHOLE) and baseline.anchor.is_thin)


def _refuted_by_baseline(outcome: Examination, baseline: Baseline, categories: Collection[str]) -> Assessment | None:
    """Overrules a dead verdict if the URL still shows its own page."""
    judgement, snapshot, reading = outcome
    assert reading
    if judgement.verdict is Verdict.PARKED:
        moved, next_baseline = judge_identity(snapshot, reading, baseline, categories)
        return (
            Assessment(moved, reading, next_baseline)
            if moved.has(RuleTrait.MATCHES_BASELINE) and moved.target
            else None
        )
    if "signatures" in judgement.evidence or not recognise(reading.fingerprint, baseline):
        return None
    if judgement.has(RuleTrait.LEADS_HOME):
        if Flag.SPAM in (identity := judge_identity(snapshot, reading, baseline, categories)[0]).flags:
            return Assessment(identity, reading, baseline)
        reason = "The deep link redirects to the home page, which now shows what it showed."
        return Assessment(
            Judgement(Verdict.LIVE, "redirect.became_home", reason, judgement.evidence), reading, baseline
        )
    reason = f"The server answers {judgement.evidence['status']}, but with the page that earlier captures show."
    return Assessment(Judgement(Verdict.UNKNOWN, "http.contradicted", reason, judgement.evidence), reading, baseline)


def _look_again(snapshot: Snapshot, first: Assessment, baseline: Baseline | None) -> Assessment:
    """Checks whether a redirect to a stranger goes to yet another on the next visit."""
    judgement = first.judgement
    if not judgement.has(RuleTrait.LEADS_TO_STRANGER) or first.reading is None:
        return first
    if (again := snapshot.follow_ups.get(FollowUp.REPEAT)) is None:
        return first._replace(judgement=replace(judgement, wants=judgement.wants | {FollowUp.REPEAT}))
    rotation, second = judge_rotation(snapshot, again), read_snapshot(again)
    # A censored site may hand out a different mirror each time.
    if rotation is None or second is None or are_near_duplicates(first.reading.fingerprint, second.fingerprint):
        return first
    return Assessment(rotation, first.reading, baseline)


def _proxy_found_no_host(view: Snapshot) -> bool:
    """Tells whether a proxy did not get through, which is all that it can say of a missing name."""
    if view.final:
        return view.final.status in (502, 503, 504)
    return view.failure is not None and view.failure.cause is Cause.BAD_GATEWAY
