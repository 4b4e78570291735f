"""Holds the published files against the true web and the curators' wishes. It never reads a verdict or a status."""

import hashlib
import json
from dataclasses import dataclass, field

from probekeeper.publish.records import VerificationError
from tests.simulation.true_web import LISTS, URLS

# The policy's numbers, stated again so that a change to the product's own cannot pass unseen.
LEAST_IN_A_GROUP = 10
TWO_WEEKS = 14
LONGEST_WAIT = 21
BRAKE_ROWS = 10


@dataclass
class Memory:
    """What the database has been shown or told. A restored backup takes it back in time."""

    listed: set = field(default_factory=set)
    last_shown: dict = field(default_factory=dict)
    # By URL, the days of the cycles since it first showed something other than its site.
    away: dict = field(default_factory=dict)
    # They died or changed hands, and have not been seen well since.
    lost: set = field(default_factory=set)
    # By URL: "off", "kept", "may leave" or "theirs", with the decision's id. All but "off" end when it is seen well.
    wishes: dict = field(default_factory=dict)
    pinned: dict = field(default_factory=dict)
    accepted: dict = field(default_factory=dict)
    # The id and the URLs of each decision that a curator could undo.
    decisions: list = field(default_factory=list)


class Observer:
    def __init__(self, truth, folder, key, reached):
        self.truth, self._folder, self._key, self._reached = truth, folder, key, reached
        self.memory = Memory()
        # By URL, the decision that removed it as unsafe. Not even a restored backup may bring it back.
        self.unsafe = {}
        # The URLs that each group fault so far found listed and well.
        self.victims = []
        # By dead URL, the day by which it must have been visited.
        self.due = {}
        # Dead URLs that may have been mistaken for part of a fault, so that asking a curator is enough.
        self.near_a_fault = set()
        self.release = None
        self.store_was_lost = False
        self._left_unasked = 0

    def note_cycle(self):
        """Takes in what a cycle saw, unless the guard stopped it."""
        memory = self.memory
        memory.last_shown |= self.truth.shown
        for url, what in self.truth.shown.items():
            self.due.pop(url, None)
            if what == "well":
                memory.away.pop(url, None)
                memory.lost.discard(url)
                self.near_a_fault.discard(url)
                if memory.wishes.get(url, ("off",))[0] != "off":
                    del memory.wishes[url]
            else:
                memory.away.setdefault(url, [])
        for days in memory.away.values():
            days.append(self.truth.day)
        if "fault" in memory.last_shown.values():
            self.near_a_fault |= memory.lost

    def check(self, queue, named=(), ended=None):
        """`named` are the URLs that a curator has just decided on. `ended` is "green" or "red" after a cycle."""
        self.a_total_fault_is_never_green(ended)
        if not (self._folder / "latest.json").exists():
            return
        self.releases_verify_and_follow()
        self.release = self._manifest(json.loads((self._folder / "latest.json").read_bytes())["version"])
        lists = self._folder / "releases" / self.release["version"] / "lists"
        listed = {url for name in LISTS for url in (lists / f"{name}.txt").read_text().split()}
        left = self.memory.listed - listed - set(named) - self.unsafe.keys()
        self._left_unasked += len(left)
        self.no_live_site_leaves_unasked(left, listed)
        self.no_decision_is_undone(listed, queue)
        self.the_dead_leave(left, listed, queue, ended)
        self.memory.listed = listed

    def a_total_fault_is_never_green(self, ended):
        # A cycle with nothing due visits nothing. Once one has met the fault, every later one must stop too.
        self.truth.total_fault_was_met |= bool(ended and self.truth.total_fault and self.truth.shown)
        if ended and self.truth.total_fault_was_met:
            self._reached["a cycle ran under a total fault"] += 1
            assert ended == "red", "A cycle ended green while every URL was out of reach."

    def releases_verify_and_follow(self):
        manifest = self._manifest(json.loads((self._folder / "latest.json").read_bytes())["version"])
        known = self.release or {"version": None, "sequence": 0}
        while manifest["version"] != known["version"]:
            self._verify(manifest)
            assert manifest["sequence"] > known["sequence"], f"{manifest['version']} came after {known['version']}."
            if manifest["sequence"] == known["sequence"] + 1:
                assert manifest["parent"] == (None if self.store_was_lost else known["version"]), "A wrong parent."
                self._reached["a release followed its parent"] += bool(manifest["parent"])
                self.store_was_lost = False
                return
            assert manifest["parent"], f"{manifest['version']} skips a number."
            child, manifest = manifest, self._manifest(manifest["parent"])
            assert child["sequence"] == manifest["sequence"] + 1, f"{child['version']} skips a number."

    def no_live_site_leaves_unasked(self, left, listed):
        memory = self.memory
        for url in left:
            # Fewer than ten deaths are no group, and nothing tells them from real ones.
            too_few = any(url in group and len(group & memory.listed) < LEAST_IN_A_GROUP for group in self.victims)
            may_leave = url in memory.lost or self._wish(url) == "may leave" or too_few
            assert may_leave, f"{url} is alive, and left its list unasked."
            assert self._days_away(url) > TWO_WEEKS - 0.5, f"{url} left after {self._days_away(url):.0f} days."
        self._reached["a live site stayed through two weeks of a fault"] += any(
            memory.last_shown.get(url) == "fault" and self._is_overdue(url) for url in listed - memory.lost
        )

    def no_decision_is_undone(self, listed, queue):
        memory = self.memory
        off = {url for url in memory.wishes if self._wish(url) == "off"}
        kept = {url for url in memory.wishes if self._wish(url) == "kept"}
        assert not listed & self.unsafe.keys(), f"Removed as unsafe, and listed again: {listed & self.unsafe.keys()}"
        assert not listed & off, f"Retired by a curator, and listed again: {listed & off}"
        gone = (kept | memory.pinned.keys()) - listed - self.unsafe.keys()
        assert not gone, f"Kept by a curator, and gone: {gone}"
        accepted = {url for url in memory.accepted if memory.last_shown[url] == "taken over"}
        doubted = accepted & {proposal["url"] for proposal in queue if proposal["action"] == "retire"}
        assert not doubted, f"Accepted by a curator, and still to be retired: {doubted}"
        self._reached["an unsafe URL stayed off"] += bool(self.unsafe)
        self._reached["an approved retirement stood"] += bool(off)
        self._reached["an accepted page stood"] += bool(accepted)
        self._reached["a kept URL outlasted its death"] += any(map(self._is_overdue, kept))
        self._reached["a pinned URL outlasted its death"] += any(map(self._is_overdue, memory.pinned))

    def the_dead_leave(self, left, listed, queue, ended):
        memory, truth = self.memory, self.truth
        self._reached["a dead URL left unasked"] += len(left & truth.dead.keys())
        if ended != "green":
            return
        asked = {url for proposal in queue for url in named_by(proposal)}
        is_braked = self._left_unasked + len(truth.dead.keys() & listed) > BRAKE_ROWS
        for url in truth.dead.keys() & listed:
            assert truth.day <= self.due.get(url, truth.day), f"{url} died weeks ago, and has not been visited."
            is_a_curators = url in memory.pinned or self._wish(url) in ("kept", "theirs")
            if is_a_curators or not self._is_overdue(url) or memory.last_shown[url] != "dead":
                continue
            may_wait = is_braked or url in self.near_a_fault
            assert may_wait and url in asked, (
                f"{url} was found dead {self._days_away(url):.0f} days ago, and is listed."
            )

    def well(self, urls=URLS):
        """The listed URLs that are alive at their own address, and were when last seen."""
        memory, truth = self.memory, self.truth
        others = memory.lost | memory.away.keys() | truth.moved | truth.taken_over | truth.dead.keys()
        return [url for url in urls if url in memory.listed and url not in others and not truth.fault_at(url)]

    def _wish(self, url):
        return self.memory.wishes.get(url, (None,))[0]

    def _days_away(self, url):
        return self.truth.day - self.memory.away.get(url, [self.truth.day])[0]

    def _is_overdue(self, url):
        """Whether two weeks have passed, with cycles enough for three strikes, and a cycle to spare."""
        spaced = []
        for day in self.memory.away.get(url, ()):
            if not spaced or day - spaced[-1] >= 3:
                spaced.append(day)
        return len(spaced) > 3 and spaced[-2] - spaced[0] >= TWO_WEEKS

    def _manifest(self, version):
        return json.loads((self._folder / "releases" / version / "manifest.json").read_bytes())

    def _verify(self, manifest):
        folder = self._folder / "releases" / manifest["version"]
        signed, signature = ((folder / name).read_bytes() for name in ("manifest.json", "manifest.json.minisig"))
        try:
            self._key.verify(signed, signature, manifest["version"])
        except VerificationError as error:
            raise AssertionError(f"A probe with the first key refuses the release. {error}") from None
        for path, facts in manifest["files"].items():
            assert hashlib.sha256((folder / path).read_bytes()).hexdigest() == facts["sha256"], f"{path} is altered."


def named_by(proposal):
    return proposal["evidence"]["urls"] if proposal["action"] == "incident" else [proposal["url"]]
