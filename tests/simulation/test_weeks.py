"""No fault retires a live site, undoes a decision, signs a wrong list or ends green, and the dead still leave.

For a long run: SIMULATION_RUNS=100 SIMULATION_SEED=7 pytest tests/simulation -k random
"""

import os
from collections import Counter
from contextlib import contextmanager

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.simulation.true_web import GROUPS, TOTAL_FAULTS
from tests.simulation.weeks import Weeks

pytestmark = pytest.mark.slow

RUNS = int(os.environ.get("SIMULATION_RUNS", "0"))
THREE_WEEKS = [7, 7, 7]


@contextmanager
def story(*must_reach):
    """Chosen steps, so that a short run meets every kind of step, and puts every promise to the test."""
    weeks = Weeks()
    try:
        yield weeks
    finally:
        weeks.teardown()
    assert [case for case in must_reach if not weeks.reached[case]] == []


@pytest.mark.timeout(0 if RUNS else 600)
def test_random_weeks():
    reached = Counter()

    @seed(int(os.environ.get("SIMULATION_SEED", "1")))
    def machine():
        return Weeks(reached)

    # Shrinking would replay hundreds of cycles. The steps of a failure are printed as they were.
    limits = settings(
        max_examples=RUNS or 3,
        stateful_step_count=30 if RUNS else 12,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=limits)
    print(dict(sorted(reached.items())))
    assert reached["a cycle"] > 20


def test_every_kind_of_group_fails_while_a_site_really_dies():
    faults = (f"a fault of {group}" for group in GROUPS)
    held, left = "a live site stayed through two weeks of a fault", "a dead URL left unasked"
    with story(*faults, held, left, "a death", "the end of a fault") as weeks:
        weeks.site_dies(52, "parked", [7])
        for together in (["site", "list"], ["ending", "category"], ["one page"]):
            for group in together:
                weeks.group_fails(group, "404", [])
            weeks.days_pass([7, *THREE_WEEKS])
            for _ in together:
                weeks.group_returns(0, [])
            weeks.days_pass([1])


def test_the_observer_notices_dead_urls_that_stay():
    with story() as weeks:
        weeks.scene.configure(strikes=50)
        with pytest.raises(AssertionError, match="was found dead"):
            weeks.site_dies(52, "404", [21, *THREE_WEEKS])


def test_everything_fails_and_the_clock_jumps():
    faults = (f"a total fault: {how}" for how in TOTAL_FAULTS)
    cases = "a cycle ran under a total fault", "a clock ahead", "a clock behind", "a dead URL left unasked"
    with story(*faults, *cases) as weeks:
        weeks.site_dies(52, "404", [4])
        weeks.days_pass([4])
        weeks.clock_jumps(28)
        weeks.clock_jumps(-28)
        for how in TOTAL_FAULTS:
            weeks.everything_fails(how, [7])
        weeks.days_pass([1])


def test_stores_are_lost():
    losses = "absent snapshots", "absent published", "a published store lost for good", "a restored backup"
    cases = "a backup", "retire", "an unsafe URL stayed off", "a release followed its parent", "the way out of a stop"
    with story(*losses, *cases) as weeks:
        weeks.site_dies(52, "404", [])
        weeks.store_is_absent("snapshots")
        weeks.site_dies(40, "404", [])
        weeks.store_is_absent("published")
        weeks.backup_is_made()
        weeks.curator_retires_as_unsafe(0)
        weeks.backup_is_restored()
        weeks.published_store_is_lost()


def test_curators_decide():
    verbs = "approve", "reject", "retire", "pin", "accept", "undo", "undo of a curator's own"
    stood = "a kept URL outlasted its death", "a pinned URL outlasted its death", "an approved retirement stood"
    with story(*verbs, *stood, "an accepted page stood", "a move", "a takeover", "a revival") as weeks:
        weeks.site_moves(40, [4])
        weeks.curator_retires_as_unsafe(0)
        weeks.curator_approves(0)
        weeks.site_changes_hands(30, [7])
        weeks.curator_accepts(0)
        weeks.site_dies(0, "404", [])
        weeks.site_dies(20, "parked", [7])
        weeks.curator_pins(0)
        weeks.days_pass([7, 7])
        weeks.curator_undoes_a_retirement(0)
        weeks.curator_rejects(0)
        weeks.days_pass([7])
        weeks.curator_thinks_again()
        weeks.curator_approves(0)
        weeks.site_revives(1, [1])
