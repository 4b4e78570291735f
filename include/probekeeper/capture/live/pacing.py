"""Spaces requests out by host, platform and address, and keeps the pauses that servers ask for."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from probekeeper.capture.failures import CaptureError
from probekeeper.capture.live.slots import Slot, Slots
from probekeeper.capture.snapshot import Cause, Response, Stage
from probekeeper.http_dates import seconds_to_stay_away
from probekeeper.platforms import is_tenant
from probekeeper.urls import platform_of

# As shares of the delay between visits to one host.
PLATFORM_SHARE = 1 / 2
ADDRESS_SHARE = 1 / 20
UNSTATED_PAUSE_SHARE = 4
# Seconds: the longest pause that is waited out, and the most for one host or platform in a run.
LONGEST_WAIT = 30.0
TOTAL_WAIT = 120.0
_SWEEP_EVERY = 4096


@dataclass(slots=True)
class _Lane:
    """The requests that share one host, platform or address. Whoever holds the lock goes next."""

    gap: float
    free_at: float = 0.0
    users: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass(slots=True)
class _Pause:
    until: float = 0.0
    total: float = 0.0
    is_too_long: bool = False


class Pacer:
    def __init__(self, host_delay: float, concurrency: int) -> None:
        self._delay = host_delay
        self._slots = Slots(concurrency)
        self._lanes: dict[tuple[str, str], _Lane] = {}
        self._pauses: dict[tuple[str, str], _Pause] = {}
        self._turns = 0

    async def turn(self, host: str, address: str, is_follow_up: bool) -> Slot:
        """Waits until a request may start. `address` is empty behind a proxy. Raises CaptureError in a long pause."""
        lanes = self._join_lanes(host, address, is_follow_up)
        held: list[_Lane] = []
        try:
            await self._sit_out_pause(host)
            for lane in lanes:
                await lane.lock.acquire()
                held.append(lane)
                await self._sit_out_pause(host)
                if (wait := lane.free_at - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
            # A long lane decides when the cycle ends, so its head does not queue behind all the lone hosts.
            slot = await self._take_slot(host, urgent=is_follow_up or any(lane.users > 1 for lane in lanes))
            started = time.monotonic()
            for lane in lanes:
                lane.free_at = started + lane.gap
            return slot
        finally:
            for lane in held:
                lane.lock.release()
            for lane in lanes:
                lane.users -= 1

    def heed(self, host: str, response: Response, now: datetime) -> None:
        """A 429 pauses the whole platform. A 503 pauses its host only: one blog's repairs are not the platform's."""
        if response.status not in (429, 503):
            return
        seconds = retry_after(response, now)
        if seconds is None:
            seconds = min(self._delay * UNSTATED_PAUSE_SHARE, LONGEST_WAIT) if response.status == 429 else 0.0
        key = ("platform", platform_of(host)) if response.status == 429 else ("host", host)
        pause = self._pauses.setdefault(key, _Pause())
        moment = time.monotonic()
        if moment + seconds > pause.until:
            pause.total += moment + seconds - max(pause.until, moment)
            pause.until = moment + seconds
            pause.is_too_long = seconds > LONGEST_WAIT or pause.total > TOTAL_WAIT

    async def _take_slot(self, host: str, urgent: bool) -> Slot:
        while True:
            slot = await self._slots.take(urgent)
            if not self._pause_for(host):
                return slot
            slot.release()
            await self._sit_out_pause(host)

    def _pause_for(self, host: str) -> _Pause | None:
        for key in (("host", host), ("platform", platform_of(host))) if self._pauses else ():
            if (pause := self._pauses.get(key)) and pause.until > time.monotonic():
                return pause
        return None

    async def _sit_out_pause(self, host: str) -> None:
        while pause := self._pause_for(host):
            left = pause.until - time.monotonic()
            if pause.is_too_long:
                raise CaptureError(Stage.HTTP, Cause.BACKED_OFF, f"the server asked for a pause; {left:.0f} s are left")
            await asyncio.sleep(left)

    def _join_lanes(self, host: str, address: str, is_follow_up: bool) -> list[_Lane]:
        if not self._delay:
            return []
        self._turns += 1
        if self._turns % _SWEEP_EVERY == 0:
            moment = time.monotonic()
            self._lanes = {key: lane for key, lane in self._lanes.items() if lane.users or lane.free_at > moment}
        lanes = []
        for kind, name, share in _lanes_for(host, address, is_follow_up):
            lane = self._lanes.get((kind, name)) or self._lanes.setdefault((kind, name), _Lane(self._delay * share))
            lane.users += 1
            lanes.append(lane)
        return lanes


def _lanes_for(host: str, address: str, is_follow_up: bool) -> Iterable[tuple[str, str, float]]:
    """Always in this order, so that two requests never wait for each other's lock."""
    if not is_follow_up:
        yield "host", host, 1.0
        if is_tenant(host):
            yield "platform", platform_of(host), PLATFORM_SHARE
    if address or is_follow_up:
        yield "address", address or host, ADDRESS_SHARE


def retry_after(response: Response, now: datetime) -> float | None:
    return seconds_to_stay_away(response.header("retry-after"), response.header("date"), now)


def asks_for_pause(response: Response) -> bool:
    return response.status == 429 or bool(response.header("retry-after"))
