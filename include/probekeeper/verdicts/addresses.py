"""What DNS answers say about who is serving a name. Ordinary sites share addresses, so one needs support."""

from collections.abc import Iterator

from probekeeper.capture.snapshot import Snapshot
from probekeeper.reading.record import Reading
from probekeeper.urls import host_of, site_of
from probekeeper.verdicts.kinds import Finding, PageKind, verdict_of
from probekeeper.verdicts.pages.cues import MAX_SEARCHED_SIZE, SMALL, SOME_LINKS, SOME_PROSE, Place, gather_cues
from probekeeper.verdicts.records import DEAD, Flag, Judgement, Verdict
from probekeeper.verdicts.signatures import Signatures

# A site's own pages, and the walls that sites stand behind. No sinkhole serves an app or a consent form.
_SITE_KINDS = frozenset({PageKind.CONTENT, PageKind.SCRIPT_ONLY, PageKind.CONSENT, PageKind.LOGIN, PageKind.CHALLENGE})
_MORE_THAN_A_NOTICE = 500
_MENU_LINKS = 8


def _matches(snapshot: Snapshot, signatures: Signatures) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Yields the label, host and evidence of each match."""
    for answer in snapshot.dns:
        records = (
            ("name_server", answer.name_servers, signatures.name_server),
            ("alias", answer.aliases, signatures.alias),
            ("address", answer.addresses, signatures.address),
        )
        for record, values, look_up in records:
            for value in values:
                # A parking company's own site uses its own name servers.
                if (label := look_up(value)) and site_of(value.removesuffix(".")) != site_of(answer.host):
                    yield label, answer.host, {"host": answer.host, record: value}
    for hop in snapshot.hops:
        if hop.address and signatures.address(hop.address) == "sinkhole":
            yield "sinkhole", host_of(hop.url), {"host": host_of(hop.url), "address": hop.address}


def judge_sinkhole(
    snapshot: Snapshot, signatures: Signatures, reading: Reading | None, finding: Finding | None
) -> Judgement | None:
    """Finds a sinkhole on any hop. Nothing that it answers is about the site, and probes should stay away."""
    for label, host, evidence in _matches(snapshot, signatures):
        if label != "sinkhole":
            continue
        if "address" in evidence and not names_a_sinkhole(snapshot, reading):
            ends_there = reading is not None and site_of(host_of(reading.url)) == site_of(host)
            if signatures.is_shared(evidence["address"]) or (
                ends_there and _shows_a_site(reading, finding, signatures)
            ):
                continue
        reason = "The name leads to a malware sinkhole, which is unsafe for probes."
        return Judgement(Verdict.UNKNOWN, "dns.sinkhole", reason, evidence, frozenset({Flag.UNSAFE}))
    return None


def names_a_sinkhole(snapshot: Snapshot, reading: Reading | None) -> bool:
    """Tells whether a header, or a notice rather than a site's article, says so."""
    for hop in snapshot.hops:
        if any("sinkhol" in (value if name.lower() == "server" else name).lower() for name, value in hop.headers):
            return True
    if reading is None:
        return snapshot.final is not None and b"sinkhol" in snapshot.final.body[:SMALL].lower()
    is_notice = len(reading.text) <= SMALL or (
        len(reading.text) <= MAX_SEARCHED_SIZE and len(reading.anchors) <= _MENU_LINKS
    )
    return is_notice and "sinkhol" in f"{reading.title} {reading.text}".lower()


def find_holder(
    snapshot: Snapshot, signatures: Signatures, reading: Reading | None, finding: Finding | None
) -> Finding | None:
    """Finds the parking service, registrar, police force or filter that DNS gives the listed or last host to."""
    hosts = {host_of(snapshot.url), *(host_of(hop.url) for hop in snapshot.hops[-1:])}
    for label, host, evidence in _matches(snapshot, signatures):
        if label == "sinkhole" or host not in hosts:
            continue
        kind = PageKind(label)
        if "address" not in evidence:
            return Finding(kind, evidence)
        if verdict_of(kind) in DEAD:
            is_supported = reading is not None and _speaks_for(kind, reading, signatures)
        else:
            # A filter's address only withholds a verdict, so it stands unless the site shows itself.
            is_supported = not _shows_a_site(reading, finding, signatures)
        if is_supported:
            return Finding(kind, evidence)
    return None


def _speaks_for(kind: PageKind, reading: Reading, signatures: Signatures) -> bool:
    """Tells whether the page has words of this kind, and nothing to show that it is a site."""
    cues = gather_cues(reading, signatures)
    if cues.discusses or cues.has_own_subject or cues.has_own_pages or cues.prose >= SOME_PROSE:
        return False
    return cues.has_words_of(kind) or (cues.is_untitled and len(cues.found.get(kind, {}).get(Place.HINT, ())) >= 2)


def _shows_a_site(reading: Reading | None, finding: Finding | None, signatures: Signatures) -> bool:
    if reading is None or finding is None or finding.kind not in _SITE_KINDS:
        return False
    cues = gather_cues(reading, signatures)
    if finding.kind is not PageKind.CONTENT:
        return not cues.is_untitled
    has_parts = bool(reading.frames or reading.description) or "<script" in cues.markup
    return cues.size > _MORE_THAN_A_NOTICE or cues.own_links >= SOME_LINKS or (has_parts and not cues.is_untitled)
