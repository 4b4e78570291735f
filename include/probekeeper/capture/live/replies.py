"""Reads a reply whose head has come, within the limits, whichever client asked for it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from probekeeper.capture.bodies import BodyReader, UndecodableError, is_enough
from probekeeper.capture.failures import CaptureError, classify
from probekeeper.capture.live.dialing import proxy_refusal
from probekeeper.capture.live.routes import Route
from probekeeper.capture.redirects import REDIRECT_STATUSES
from probekeeper.capture.snapshot import Cause, Response, Stage

# A redirect's body is kept if it comes at once, and never waited for.
_REDIRECT_BODY_SECONDS = 1.0

# A response, and what spoiled its body if anything did.
Answer = tuple[Response, CaptureError | None]


async def read_reply(route: Route, head: Response, read: Callable[[], Awaitable[bytes]], deadline: float) -> Answer:
    """`read` gives the body's next piece. Raises CaptureError if the reply is the proxy's own."""
    if route.is_forwarded and _is_from_proxy(head):
        raise proxy_refusal(head.status)
    content_type = head.header("content-type")
    codings = ",".join(value for name, value in head.headers if name.lower() == "content-encoding")
    reader = BodyReader(content_type, codings)
    is_redirect = head.status in REDIRECT_STATUSES and bool(head.header("location"))
    if is_redirect:
        deadline = min(deadline, asyncio.get_running_loop().time() + _REDIRECT_BODY_SECONDS)
    error = None
    try:
        async with asyncio.timeout_at(deadline):
            while not reader.truncated and (piece := await read()):
                reader.feed(piece)
    except UndecodableError as undecodable:
        error = CaptureError(Stage.BODY, Cause.PROTOCOL, str(undecodable))
    except Exception as broken:
        error = classify(broken, Stage.BODY)
    body, truncated = reader.finish(), reader.truncated
    if error is None and truncated == "disconnect":
        error = CaptureError(Stage.BODY, Cause.RESET, "the compressed body ends early")
    if error:
        truncated = "time" if error.cause is Cause.TIMEOUT else "disconnect"
    is_spoiled = error and not is_redirect and not is_enough(content_type, body)
    return replace(head, body=body, truncated=truncated), error if is_spoiled else None


def _is_from_proxy(head: Response) -> bool:
    """Whether the proxy wrote this error itself. Its "404, no such host" is no evidence about the site."""
    if head.status < 400:
        return False
    return (
        head.status == 407
        or bool(head.header("x-squid-error"))
        or "error=" in head.header("proxy-status")
        or head.header("server").lower().startswith(("tinyproxy", "privoxy", "mitmproxy"))
    )
