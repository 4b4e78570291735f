"""### Refresh signatures and prune snapshots

`signatures` downloads the current lists of parking services, sinkholes and block pages. `prune` deletes snapshots that
are past their retention, keeping baselines, evidence and the bodies that revisits point to.

#### On call
- If `signatures` fails, the last ones stay in use. Check the address in its log only if it fails for weeks.
- If `prune` fails, the snapshot store grows until it succeeds. It is safe to clear.
"""

from airflow.sdk import Param, dag, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from probekeeper_wiring import from_next, policy, workspace


@dag(
    schedule=from_next("0 18 * * 6"),
    description="Refreshes signatures and prunes old snapshots",
    doc_md=__doc__,
    params={"prune": Param(True, type="boolean", description="Delete old snapshots too.")},
    **policy(task_hours=3, run_hours=14),
)
def probekeeper_maintenance() -> None:
    @task
    def signatures() -> dict[str, int]:
        from probekeeper.publish.repository.reminders import remind_operator
        from probekeeper.verdicts.refreshing import refresh_signatures

        with workspace() as ws:
            # If the daily DAG is paused, nothing else would say that the published store is expiring.
            remind_operator(ws)
            return refresh_signatures(ws)

    @task
    def prune() -> dict[str, int]:
        from probekeeper.visits import pruning

        if not get_current_context()["params"]["prune"]:
            raise AirflowSkipException("Turned off for this run.")
        with workspace() as ws:
            removed = pruning.prune(ws)
        return {"snapshots": removed.snapshots, "bytes": removed.bytes}

    signatures()
    prune()


probekeeper_maintenance()
