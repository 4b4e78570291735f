"""### Publish a release

Runs when the daily or the harvest DAG has curated the lists. Trigger it by hand to publish curators' decisions at once.
It publishes the lists as they stand now, whichever runs started it; if nothing changed, there is no new version.

#### On call
- Probes keep reading the last release until a new one is whole, so a failure only makes it late.
- If the published store was down, bring it back and clear the task. That is always safe.
- An old failure needs nothing once a later run has succeeded.
"""

from typing import Any

from airflow.sdk import Param, dag, get_current_context, task

from probekeeper_wiring import CURATED_LISTS, policy, workspace


@dag(
    schedule=[CURATED_LISTS],
    description="Publishes a release if the lists changed",
    doc_md=__doc__,
    params={"force": Param(False, type="boolean", description="Make a new version even if nothing changed.")},
    **policy(task_hours=1, run_hours=6),
)
def probekeeper_publish() -> None:
    @task
    def release() -> dict[str, Any]:
        from probekeeper.cycle.publishing import publish

        with workspace() as ws:
            done = publish(ws, force=get_current_context()["params"]["force"])
        return {"version": done.version, "is_new": done.is_new, "address": done.address}

    release()


probekeeper_publish()
