"""### Publish a release

Runs when the daily or the harvest DAG has curated the lists, and after each decision in Airflow's review app.
It publishes the lists as they are now, whichever runs started it; if nothing changed, there is no new version,
and only the TUF timestamp is renewed.

#### On call
- Probes keep reading the last release until a new one is whole, so a failure only makes it late. They refuse the
  store once neither this DAG nor the daily one has renewed it for `timestamp_days`.
- If the published store was down, bring it back and clear the task. That is always safe.
- After a rollback it fails, even with `force`, until you run `probekeeper resume`. Then trigger it.
- An old failure needs nothing once a later run has succeeded.
"""

from typing import Any

from airflow.sdk import Param, dag, get_current_context, task

from probekeeper_wiring import CURATED_LISTS, log, policy, workspace


@dag(
    schedule=[CURATED_LISTS],
    description="Publishes a release if the lists changed",
    doc_md=__doc__,
    params={
        "force": Param(
            False, type="boolean", description="Publish even if nothing changed, or accept a reported problem."
        )
    },
    **policy(task_hours=1, run_hours=6),
)
def probekeeper_publish() -> None:
    @task
    def release() -> dict[str, Any]:
        from probekeeper.publish.steps import publish

        with workspace() as ws:
            done = publish(ws, force=get_current_context()["params"]["force"])
        log.info("%s", done.summary)
        return {"version": done.version, "is_new": done.is_new, "address": done.address}

    release()


probekeeper_publish()
