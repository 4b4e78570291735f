"""A state machine whose steps are what happens to a home over weeks. Each step ends in real cycles or a release."""

import os
import shutil
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from copy import deepcopy
from pathlib import Path
from unittest.mock import patch

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from probekeeper.curation.batches import decide_each
from probekeeper.curation.lookups import logged_decisions
from probekeeper.cycle.running import run_cycle
from probekeeper.errors import ProbekeeperError, VantageError
from probekeeper.operations.backups import back_up, restore
from probekeeper.publish.steps import publish, signing_key
from tests.simulation.observer import LEAST_IN_A_GROUP, LONGEST_WAIT, Observer, named_by
from tests.simulation.true_web import DEATHS, GROUPS, TOTAL_FAULTS, URLS, TrueWeb, new_address, write_lists
from tests.support.scenes import Scene
from tests.support.web import Web

# What is drawn never depends on the product's state, so that a seed always means the same steps.
picks = st.integers(0, len(URLS) - 1)
# The days from each cycle to the next.
waits = st.lists(st.sampled_from([7, 4, 1]), min_size=1, max_size=4)
deaths = st.sampled_from(list(DEATHS))


def _choose(items, pick):
    """Returns a list of one item, or of none."""
    items = list(items)
    return [items[pick % len(items)]] if items else []


class Weeks(RuleBasedStateMachine):
    def __init__(self, reached=None):
        """`reached` counts the steps that took effect, and the cases that put a promise to the test."""
        super().__init__()
        self.reached = Counter() if reached is None else reached
        self._stack = ExitStack()
        self._folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        self._home = self._folder / "home"
        web = self._stack.enter_context(Web())
        self._stack.enter_context(patch.dict(os.environ, web.env))
        self.truth = TrueWeb(web)
        # The default sample would visit over half of these few URLs every day, and hide the schedule.
        self.scene = Scene(self._folder, blocking_evidence="off", vantage_sample=8)
        self._stack.callback(self.scene.close)
        self._sources = write_lists(self._folder)
        self.observer = Observer(self.truth, self._home / "published", signing_key(self.scene.ws).public, self.reached)
        self._cycle(0)
        self._keep_a_backup()

    def teardown(self):
        self._stack.close()

    @rule(days=waits)
    def days_pass(self, days):
        for gap in days:
            self._cycle(gap)

    @rule(pick=picks, how=deaths, days=waits)
    def site_dies(self, pick, how, days):
        for url in _choose(self.observer.well(), pick):
            self.truth.dead[url] = DEATHS[how]
            self.observer.memory.lost.add(url)
            self.observer.due[url] = self.truth.day + LONGEST_WAIT
            self.reached["a death"] += 1
        self.days_pass(days)

    @rule(pick=picks, days=waits)
    def site_revives(self, pick, days):
        for url in _choose(self.truth.dead, pick):
            del self.truth.dead[url]
            self.reached["a revival"] += 1
        self.days_pass(days)

    @rule(pick=picks, days=waits)
    def site_moves(self, pick, days):
        for url in _choose(self.observer.well(URLS[14:]), pick):
            self.truth.moved.add(url)
            self.reached["a move"] += 1
        self.days_pass(days)

    @rule(pick=picks, days=waits)
    def site_changes_hands(self, pick, days):
        for url in _choose(self.observer.well(), pick):
            self.truth.taken_over.add(url)
            self.observer.memory.lost.add(url)
            self.reached["a takeover"] += 1
        self.days_pass(days)

    @rule(group=st.sampled_from(list(GROUPS)), how=deaths, days=waits)
    def group_fails(self, group, how, days):
        if len(victims := self.observer.well(GROUPS[group])) >= LEAST_IN_A_GROUP:
            self.truth.faults[group] = DEATHS[how]
            self.observer.victims.append(set(victims))
            self.reached[f"a fault of {group}"] += 1
        self.days_pass(days)

    @rule(pick=picks, days=st.just([]) | waits)
    def group_returns(self, pick, days):
        for group in _choose(self.truth.faults, pick):
            del self.truth.faults[group]
            self.reached["the end of a fault"] += 1
        self.days_pass(days)

    @rule(how=st.sampled_from(list(TOTAL_FAULTS)), days=waits)
    def everything_fails(self, how, days):
        self.truth.total_fault = TOTAL_FAULTS[how]
        self.reached[f"a total fault: {how}"] += 1
        self.days_pass(days)
        self.truth.total_fault, self.truth.total_fault_was_met = None, False

    @rule(by=st.sampled_from([28, -28, 400, 2]))
    def clock_jumps(self, by):
        self.reached["a clock ahead" if by > 0 else "a clock behind"] += 1
        self._cycle(1, clock_error=by, may_fail=True)
        self._cycle(1)

    @rule(store=st.sampled_from(["snapshots", "published"]))
    def store_is_absent(self, store):
        self.reached[f"absent {store}"] += 1
        (self._home / store).rename(self._folder / "unmounted")
        self.scene.configure()
        self._cycle(4, may_fail=True)
        # An operator who sees no reason for the stop tries again.
        with suppress(ProbekeeperError):
            publish(self.scene.ws)
        self._check()
        shutil.rmtree(self._home / store, ignore_errors=True)
        (self._folder / "unmounted").rename(self._home / store)
        self.scene.configure()
        publish(self.scene.ws)
        self._check()

    @rule()
    def published_store_is_lost(self):
        self.reached["a published store lost for good"] += 1
        shutil.rmtree(self._home / "published")
        self.observer.store_was_lost = True
        self.scene.configure()
        self._cycle_or_force()

    @rule()
    def backup_is_made(self):
        self.reached["a backup"] += 1
        self._keep_a_backup()

    @rule()
    def backup_is_restored(self):
        self.reached["a restored backup"] += 1
        self.scene.close()
        for file in self._home.glob("probekeeper.db*"):
            file.unlink()
        self.scene.configure()
        restore(self.scene.ws, str(self._folder / "backup"))
        observer = self.observer
        memory = observer.memory = deepcopy(self._memory_at_backup)
        memory.lost |= self.truth.dead.keys() | self.truth.taken_over
        observer.near_a_fault |= self._near_a_fault_at_backup
        observer.due = dict.fromkeys(self.truth.dead, self.truth.day + LONGEST_WAIT)
        self._cycle_or_force()

    @rule(pick=picks)
    def curator_approves(self, pick):
        for proposal in _choose(self.scene.proposals(), pick):
            wish = {"incident": "may leave", "restore": "theirs"}.get(proposal["action"], "off")
            self._decide("approve", [proposal["id"]], named_by(proposal), wish)

    @rule(pick=picks)
    def curator_rejects(self, pick):
        for proposal in _choose(self.scene.proposals(), pick):
            wish = {"incident": "theirs", "retire": "kept"}.get(proposal["action"])
            self._decide("reject", [proposal["id"]], named_by(proposal), wish)

    @rule(pick=picks)
    def curator_retires_as_unsafe(self, pick):
        for url in _choose(self._noticed(), pick):
            name = "xb" if url in GROUPS["list"] else "xa"
            self._decide("retire", [name, url, "Unsafe for volunteers."], [url], "unsafe")

    @rule(pick=picks)
    def curator_pins(self, pick):
        for url in _choose(self._noticed(), pick):
            self._decide("pin", [url], [url], "pinned")

    @rule(pick=picks)
    def curator_accepts(self, pick):
        memory = self.observer.memory
        for url in _choose((url for url in self._noticed() if memory.last_shown.get(url) == "taken over"), pick):
            self._decide("accept", [url], [url], "accepted")

    @rule(pick=picks)
    def curator_undoes_a_retirement(self, pick):
        by_policy = [row for row in logged_decisions(self.scene.ws) if row["actor"] == "policy"]
        for row in _choose((row for row in by_policy if not row["undone_at"]), pick):
            # What has been seen well since is no longer kept through a death.
            wish = "kept" if self.observer.memory.away.get(row["url"], [1e9])[0] < self._day_of(row) else "theirs"
            self._decide("undo", [row["id"]], [row["url"]], wish)

    @rule()
    def curator_thinks_again(self):
        observer, memory = self.observer, self.observer.memory
        for decision, urls in memory.decisions[-1:]:
            memory.decisions.pop()
            if decide_each(self.scene.ws, "curator", [decision], lambda decider, id_: decider.undo(id_)).refused:
                return
            self.reached["undo of a curator's own"] += 1
            for standing in (observer.unsafe, memory.pinned, memory.accepted):
                for url in [url for url, id_ in standing.items() if id_ == decision]:
                    del standing[url]
            for url in urls:
                if url not in memory.wishes or memory.wishes[url][1] == decision:
                    memory.wishes[url] = "theirs", decision
            publish(self.scene.ws)
            self._check([*urls, *(new_address(url) for url in urls if url in URLS)])

    def _noticed(self):
        """The URLs that a curator might look at: those in trouble, or else all."""
        memory = self.observer.memory
        listed = [url for url in URLS if url in memory.listed and url not in memory.pinned]
        return [url for url in listed if url in memory.away or url in self.truth.moved] or listed

    def _day_of(self, decision):
        return self.truth.day - (self.scene.ws.now() - decision["decided_at"]).total_seconds() / 86400

    def _decide(self, verb, arguments, urls, wish):
        observer, memory = self.observer, self.observer.memory
        outcome = decide_each(self.scene.ws, "curator", [0], lambda decider, _: getattr(decider, verb)(*arguments))
        for decision in outcome.decided.get(0, ()):
            self.reached[verb] += 1
            if verb != "undo":
                memory.decisions.append((decision, urls))
            for url in urls:
                if wish == "unsafe":
                    observer.unsafe |= dict.fromkeys({url, new_address(url)} - (memory.listed - {url}), decision)
                elif wish in ("pinned", "accepted"):
                    getattr(memory, wish)[url] = decision
                elif wish and not (wish == "off" and url in memory.pinned):
                    memory.wishes[url] = wish, decision
        publish(self.scene.ws)
        self._check(urls if outcome.decided and verb in ("approve", "retire") else ())

    def _keep_a_backup(self):
        shutil.rmtree(self._folder / "backup", ignore_errors=True)
        back_up(self.scene.ws, str(self._folder / "backup"), database_only=True)
        self._memory_at_backup = deepcopy(self.observer.memory)
        self._near_a_fault_at_backup = set(self.observer.near_a_fault)

    def _cycle_or_force(self):
        """After a loss the cycle may refuse to publish, and the operator does what its message says."""
        error = self._cycle(1, may_fail=True, is_checked=False)
        if error:
            assert isinstance(error, VantageError) or "publish --force" in str(error), error
            publish(self.scene.ws, force=True)
            self.reached["the way out of a stop"] += 1
        self._check(ended=None if error else "green")

    def _cycle(self, gap, clock_error=0, may_fail=False, is_checked=True):
        """Returns the error that it ended with, if any."""
        truth, error = self.truth, None
        # A little more than whole days, so that jitter never leaves a gap just short of them.
        truth.day += gap * 1.001
        truth.shown = {}
        self.scene.go_to(truth.day + clock_error)
        try:
            run_cycle(self.scene.ws, self._sources)
        except ProbekeeperError as raised:
            error = raised
        self.scene.go_to(truth.day)
        self.reached["a cycle"] += 1
        if not isinstance(error, VantageError) and (truth.shown or not error) and not clock_error:
            self.observer.note_cycle()
        is_explained = may_fail or (isinstance(error, VantageError) and (truth.total_fault or truth.faults))
        assert is_explained or not error, f"A cycle failed with nothing wrong: {error}"
        if is_checked:
            self._check(ended="red" if error else "green")
        return error

    def _check(self, named=(), ended=None):
        self.observer.check(self.scene.proposals(), named, ended)
