"""### Visit the listed URLs and judge them

`sync` imports the lists, checks our own network and plans the shards. Each `snapshot` task fetches and judges the due
URLs of its share of the sites. `judge` updates the statuses, retires what stays dead, and starts `probekeeper_publish`.

A backfill, or a manual run for an earlier day, reads the archive in the `backfill_archive` setting instead of the
live web. A scheduled run is live, however late it starts.

#### On call
- An old failure needs nothing once a later run has succeeded. Probes keep the last release meanwhile.
- Any task is safe to clear: a shard goes on where it stopped, and no strike counts twice.
- If the log blames our own network, nothing was held against any URL and the task is not retried. Run
  `probekeeper doctor` on a worker, mend what it names, and trigger a new run.
- If a task failed on the database or S3, bring that back and clear the task.
"""

from datetime import datetime
from typing import Any

from airflow.sdk import CronTriggerTimetable, Param, dag, get_current_context, task

from probekeeper_wiring import CURATED_LISTS, policy, workspace


@dag(
    schedule=CronTriggerTimetable("0 2 * * *", timezone="UTC", run_immediately=True),
    description="Visits the listed URLs and judges them",
    doc_md=__doc__,
    params={
        "lists": Param(
            None,
            type=["null", "array"],
            items={"type": "string"},
            description="Files, folders or git URLs to import. Default: the list_sources setting.",
        ),
        "visit_all": Param(False, type="boolean", description="Visit every URL, not only those that are due."),
        "shards": Param(
            None,
            type=["null", "integer"],
            minimum=1,
            maximum=256,
            description="How many snapshot tasks share the work. Default: planned from the URLs that are due.",
        ),
    },
    **policy(task_hours=12, run_hours=23),
)
def probekeeper_daily() -> None:
    @task
    def sync() -> list[dict[str, Any]]:
        from probekeeper.cycle.daily import begin_cycle, sync_lists
        from probekeeper.cycle.past_runs import past_date

        context = get_current_context()
        run, params = context["dag_run"], context["params"]
        with workspace() as ws:
            sources = params["lists"] or ws.settings.list_sources
            work: dict[str, Any]
            if until := past_date(run.run_type.value, run.logical_date, run.run_after, ws.now()):
                sync_lists(ws, sources)
                work, shards = {"until": until.isoformat()}, params["shards"] or 1
            else:
                plan = begin_cycle(ws, run.run_id, sources, params["visit_all"])
                work, shards = {"cycle_id": plan.cycle_id}, params["shards"] or plan.shards
        return [{**work, "shard": shard, "shards": shards} for shard in range(shards)]

    @task
    def snapshot(part: dict[str, Any]) -> None:
        with workspace() as ws:
            if "until" in part:
                from probekeeper.cycle.visits.backfill import backfill

                until = datetime.fromisoformat(part["until"])
                backfill(ws, ws.settings.backfill_archive, until, part["shard"], part["shards"])
            else:
                from probekeeper.cycle.daily import snapshot_shard

                snapshot_shard(ws, part["cycle_id"], part["shard"], part["shards"])

    @task(outlets=[CURATED_LISTS])
    def judge(parts: Any) -> dict[str, int]:
        from probekeeper.cycle.daily import finish_cycle
        from probekeeper.cycle.past_runs import finish_past_run

        with workspace() as ws:
            return finish_past_run(ws) if "until" in parts[0] else finish_cycle(ws, parts[0]["cycle_id"])

    parts = sync()
    snapshot.expand(part=parts) >> judge(parts)


probekeeper_daily()
