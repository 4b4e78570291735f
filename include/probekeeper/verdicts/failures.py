"""Verdicts that a failed visit or an HTTP status gives, whatever the page says."""

from probekeeper.capture.snapshot import Cause, Failure, FollowUp, Response, Stage
from probekeeper.urls import host_of
from probekeeper.verdicts.kinds import Finding, PageKind
from probekeeper.verdicts.paths import is_doh_endpoint
from probekeeper.verdicts.records import DEAD, Flag, Judgement, Verdict

# How DoH servers turn down a GET that carries no question.
_DOH_REFUSALS = frozenset({400, 405, 406, 412, 413, 415, 422})
_WALLS = frozenset({PageKind.CHALLENGE, PageKind.DENIED, PageKind.MAINTENANCE, PageKind.CONSENT})
_NO_EVIDENCE = {
    401: ("http.unauthorized", "it wants a login"),
    403: ("http.forbidden", "it will not let us in"),
    429: ("http.rate_limited", "it wants fewer requests"),
    451: ("http.legal", "it withholds the page from us for legal reasons"),
}


def judge_status(listed_url: str, response: Response, finding: Finding | None) -> Judgement | None:
    """Judges any status but a success, which the content must decide. `finding` is None if the body is no page."""
    status, kind = response.status, finding.kind if finding else None
    if 200 <= status < 300:
        return None
    evidence = {"status": status, **(finding.evidence if finding else {})}
    shown = Finding(kind, evidence).judgement(lead=f"The server answers {status} with") if kind else None
    if shown and kind in (PageKind.FILTER, PageKind.CHALLENGE):
        return shown
    if is_doh_endpoint(listed_url):
        if status in _DOH_REFUSALS:
            return Judgement(Verdict.LIVE, "reach.doh", "The DNS-over-HTTPS endpoint answers.", evidence)
        if status == 404:
            reason = "The server answers 404, as some working DNS-over-HTTPS endpoints do when asked no question."
            return Judgement(Verdict.UNKNOWN, "reach.doh_not_found", reason, evidence)
    if status in (404, 410):
        # Many not-found pages have a login form too, so only the words of a login wall count.
        if shown and (kind in _WALLS or (kind is PageKind.LOGIN and "signatures" in evidence)):
            return shown
        if shown and shown.verdict in DEAD and kind is not PageKind.NOT_FOUND:
            return shown
        rule, meaning = ("http.not_found", "Not Found") if status == 404 else ("http.gone", "Gone")
        return Judgement(Verdict.GONE, rule, f"The server answers {status} {meaning}.", evidence)
    other = ("http.server_error", "it has a fault") if 500 <= status < 600 else ("http.other", "that shows nothing")
    rule, meaning = _NO_EVIDENCE.get(status, other)
    flags = frozenset({Flag.SEIZED} if kind is PageKind.SEIZED else ())
    return Judgement(Verdict.UNKNOWN, rule, f"The server answers {status}: {meaning}.", evidence, flags)


_STAGES = {
    Stage.URL: "The URL cannot be requested",
    Stage.GUARD: "The address guard refused the request",
    Stage.PROXY: "Our proxy could not pass the request on",
    Stage.DNS: "The DNS look-up failed",
    Stage.CONNECT: "No connection could be made",
    Stage.TLS: "The TLS handshake failed",
    Stage.HTTP: "The server gave no usable answer",
    Stage.BODY: "The answer broke off",
    Stage.REDIRECT: "The redirects could not be followed",
    Stage.RENDER: "The browser could not show the page",
    Stage.ARCHIVE: "The archive cannot supply the page",
}
_CAUSES = {
    Cause.NAME_UNCONFIRMED: "one resolver knows no such name or no address, but a second did not confirm it",
    Cause.FILTERED: "our resolver filters the name, for a second resolver has a public address",
    Cause.ADDRESS_UNCONFIRMED: "one resolver gives a private address, but a second did not confirm it",
    Cause.NO_ADDRESS: "the name has no address",
    Cause.SERVER_FAILURE: "the server reported a failure",
    Cause.TIMEOUT: "it timed out",
    Cause.REFUSED: "it was refused",
    Cause.RESET: "the connection was reset",
    Cause.UNREACHABLE: "there is no route to the host",
    Cause.BAD_GATEWAY: "it could not reach the host",
    Cause.CERTIFICATE: "the certificate is not valid",
    Cause.PROTOCOL: "the other side broke the protocol",
    Cause.INVALID: "it is malformed",
    Cause.TOO_MANY: "there are too many",
    Cause.BACKED_OFF: "it asked us to come back later",
    Cause.NOT_ARCHIVED: "it was not captured",
    Cause.CRASHED: "it crashed",
}


def judge_failure(listed_url: str, failure: Failure) -> Judgement:
    evidence = {"stage": str(failure.stage), "cause": str(failure.cause), "url": failure.url, "detail": failure.detail}
    if failure.cause is Cause.PRIVATE_ADDRESS:
        reason = "The URL leads to a private address, which is unsafe for probes."
        return Judgement(Verdict.UNKNOWN, "guard.private_address", reason, evidence, frozenset({Flag.UNSAFE}))
    at_listed_host = host_of(failure.url) == host_of(listed_url)
    if failure.cause is Cause.NO_SUCH_NAME:
        if at_listed_host:
            reason = "The name does not exist in DNS; a second resolver agrees."
            return Judgement(Verdict.GONE, "dns.no_such_name", reason, evidence)
        reason = "The URL redirects to a name that does not exist in DNS; a second resolver agrees."
        return Judgement(Verdict.GONE, "redirect.no_such_name", reason, evidence)
    # Behind a proxy, a closed port shows only as a tunnel that the proxy would not open.
    port_closed = failure.stage is Stage.PROXY or (failure.stage is Stage.CONNECT and failure.cause is Cause.REFUSED)
    # Parking services often have no certificate for the names that they hold.
    lacks_tls = failure.stage is Stage.TLS and listed_url.lower().startswith("https:")
    cause = f": {_CAUSES[failure.cause]}" if failure.cause in _CAUSES else ""
    return Judgement(
        Verdict.UNKNOWN,
        f"{failure.stage}.{failure.cause}",
        f"{_STAGES.get(failure.stage, 'The visit failed')}{cause}.",
        evidence,
        wants=frozenset({FollowUp.OTHER_SCHEME} if (port_closed or lacks_tls) and at_listed_host else ()),
    )
