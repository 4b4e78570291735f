"""Decides whether a page with real content is still the listed site."""

from collections.abc import Collection
from dataclasses import replace

from probekeeper.capture.snapshot import Snapshot
from probekeeper.reading.record import Reading
from probekeeper.urls import host_of, is_home_page, same_site
from probekeeper.verdicts.baseline import Baseline
from probekeeper.verdicts.identity import redirects
from probekeeper.verdicts.identity.comparison import Comparison, Likeness, compare, recognise
from probekeeper.verdicts.identity.marks import mark
from probekeeper.verdicts.identity.model import SamenessModel, built_in_model
from probekeeper.verdicts.identity.names import label_of
from probekeeper.verdicts.identity.traits import Facet, traits_of
from probekeeper.verdicts.records import ALIVE, Flag, Judgement, Verdict
from probekeeper.verdicts.spam import contradicts, is_unexpected, spam_kind


def _rule(verdict: Verdict, name: str, reason: str, *flags: Flag) -> Judgement:
    return Judgement(verdict, f"identity.{name}", reason, flags=frozenset(flags))


_IN_PLACE = {
    Likeness.FIRST: _rule(Verdict.LIVE, "first", "The site answers with a page of its own."),
    Likeness.SAME: _rule(Verdict.LIVE, "same", "The site answers, and matches its earlier captures."),
    Likeness.DRIFTED: _rule(
        Verdict.LIVE, "drift", "The site answers, but step by step has become unlike its first capture.", Flag.DRIFT
    ),
    Likeness.DOUBTFUL: _rule(Verdict.LIVE, "altered", "The site answers, much altered but not plainly another."),
    Likeness.THIN: _rule(Verdict.UNKNOWN, "thin", "The page has too little text to compare with earlier captures."),
    Likeness.DIFFERENT: _rule(Verdict.CHANGED, "changed", "The page is unlike the site that earlier captures show."),
}
_SPAM = _rule(Verdict.UNKNOWN, "spam", "The page looks like spam, which its category does not suggest.", Flag.SPAM)
_GATES = {
    "login": _rule(Verdict.UNKNOWN, "login", "The address redirects to a login page."),
    "consent": _rule(Verdict.UNKNOWN, "consent", "The address redirects to a consent page."),
}
_MOVED = _rule(Verdict.MOVED, "moved", "The site that earlier captures show now answers under another domain.")
_MOVED_BY_NAME = _rule(Verdict.MOVED, "moved_by_name", "The address redirects to a site that goes by the same name.")
_MOVED_TO_ACCOUNT = _rule(Verdict.MOVED, "moved_to_account", "The address redirects to the site's social account.")
_NATIONAL = _rule(Verdict.LIVE, "national", "The site sends us, for now, to its own name under a country's ending.")
_STRANGER = _rule(Verdict.CHANGED, "stranger", "The address redirects to a site unlike its earlier captures.")
_UNPROVEN = _rule(Verdict.UNKNOWN, "unproven_move", "The address redirects to a site that may or may not be the same.")
_MATCHING = (Likeness.SAME, Likeness.DRIFTED)


def accept_as_site(snapshot: Snapshot, reading: Reading) -> Baseline:
    """Starts a baseline from a page that a curator has accepted."""
    page = compare(traits_of(reading, host_of(snapshot.url)), None, built_in_model())
    spam = spam_kind(reading)
    return replace(page.baseline, spam=spam, is_spam_accepted=spam is not None)


def judge_identity(
    snapshot: Snapshot,
    reading: Reading,
    baseline: Baseline | None,
    categories: Collection[str] = (),
    *,
    model: SamenessModel | None = None,
) -> tuple[Judgement, Baseline | None]:
    """Decides between live, moved, changed and unknown, and gives the next baseline."""
    model = model or built_in_model()
    listed_host, final_host = host_of(snapshot.url), host_of(reading.url)
    has_left = bool(final_host) and not same_site(reading.url, snapshot.url)
    spam = spam_kind(reading)
    # Spam that was first seen before the URL had a category is no measure of the real site.
    trusted = (
        None if baseline and not baseline.is_spam_accepted and contradicts(baseline.spam, categories) else baseline
    )
    turned_to_spam = trusted is not None and trusted.spam is None and is_unexpected(spam, categories)
    comparison = recognise(reading.fingerprint, trusted) if trusted else None
    comparison = comparison or compare(traits_of(reading, listed_host), trusted, model, turned_to_spam)

    gate = redirects.gate_kind(snapshot.url, reading)
    # A web application's own front door may be its login form.
    is_own_login = gate == "login" and not has_left and is_home_page(snapshot.url)
    if gate and not (is_own_login and comparison.likeness in (Likeness.FIRST, *_MATCHING)):
        judgement = _GATES[gate]
    elif has_left and redirects.leads_to_national_site(snapshot):
        judgement = _NATIONAL
    elif has_left and not redirects.is_forwarder(snapshot.url):
        judgement = _judge_move(snapshot.url, reading, trusted, comparison, model)
    else:
        judgement = _IN_PLACE[comparison.likeness]

    is_accepted = trusted is not None and trusted.is_spam_accepted and comparison.likeness in _MATCHING
    if (contradicts(spam, categories) and not is_accepted) or (turned_to_spam and judgement.verdict is Verdict.CHANGED):
        judgement = _as_spam(judgement)
    evidence = dict(comparison.evidence)
    if spam:
        evidence["spam"] = spam
    if has_left:
        evidence["redirected_to"] = final_host
    if judgement.verdict in ALIVE and not (gate or turned_to_spam):
        is_new = comparison.baseline.latest is None and comparison.baseline is not trusted
        baseline = comparison.baseline
        if is_new:
            baseline = replace(baseline, spam=spam, is_spam_accepted=is_accepted and spam is not None)
    return replace(judgement, evidence=evidence), baseline


def _as_spam(judgement: Judgement) -> Judgement:
    """Flags spam, which shows neither life nor death. Only a comparison makes it `changed`."""
    if judgement.verdict is Verdict.LIVE:
        return _SPAM
    if judgement.verdict is Verdict.MOVED:
        judgement = _UNPROVEN
    return replace(judgement, reason=f"{judgement.reason} It looks like spam.", flags=_SPAM.flags)


def _judge_move(
    listed_url: str, reading: Reading, baseline: Baseline | None, comparison: Comparison, model: SamenessModel
) -> Judgement:
    target = redirects.clean_target(reading.url)
    old_name, new_name = label_of(host_of(listed_url)), label_of(host_of(reading.url))
    is_different = comparison.likeness is Likeness.DIFFERENT

    if redirects.is_platform(reading.url):
        account = redirects.account_at(reading.url)
        if account and _is_own_account(account, listed_url, baseline):
            return replace(_MOVED_TO_ACCOUNT, target=target)
        if redirects.is_platform(listed_url) and (comparison.likeness in _MATCHING or old_name == new_name):
            return _IN_PLACE[Likeness.SAME if baseline else Likeness.FIRST]
        # An account's page shows mostly the platform, so it proves no takeover.
        return _STRANGER if is_different and not account else _UNPROVEN
    if comparison.likeness in _MATCHING:
        return replace(_MOVED, target=target, flags=_IN_PLACE[comparison.likeness].flags)
    if redirects.is_paid_click(reading.url):
        return _STRANGER if is_different else _UNPROVEN
    if is_different:
        return _UNPROVEN if redirects.are_names_alike(old_name, new_name) else _STRANGER
    if comparison.likeness is not Likeness.THIN and redirects.goes_by_listed_name(listed_url, reading, model.rarity):
        return replace(_MOVED_BY_NAME, target=target)
    return _UNPROVEN


def _is_own_account(account: str, listed_url: str, baseline: Baseline | None) -> bool:
    if redirects.is_platform(listed_url):
        return account == redirects.account_at(listed_url)
    known = [profile.marks[Facet.IDS] for profile in (baseline.anchor, baseline.latest) if profile] if baseline else []
    return any(mark(account) in ids for ids in known) or redirects.are_names_alike(
        label_of(host_of(listed_url)), "".join(filter(str.isalnum, account))
    )
