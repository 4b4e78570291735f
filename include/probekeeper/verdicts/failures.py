"""Verdicts on visits that ended without an answer. Only a name that does not exist is evidence."""

from probekeeper.capture.snapshot import Cause, Failure, Probe, Stage
from probekeeper.urls import host_of
from probekeeper.verdicts.records import Flag, Judgement, Verdict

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
    Cause.NAME_UNCONFIRMED: "one resolver knows no such name, but a second did not confirm it",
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
    cause = f": {_CAUSES[failure.cause]}" if failure.cause in _CAUSES else ""
    return Judgement(
        Verdict.UNKNOWN,
        f"{failure.stage}.{failure.cause}",
        f"{_STAGES.get(failure.stage, 'The visit failed')}{cause}.",
        evidence,
        wants=frozenset({Probe.OTHER_SCHEME} if port_closed and at_listed_host else ()),
    )
