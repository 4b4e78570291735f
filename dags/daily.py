"""### Visit the listed URLs and judge them

`sync` imports the lists, checks our own network and plans the shards. Each `snapshot` task fetches and judges the due
URLs of its share of the sites. `judge` updates the statuses, retires what stays dead, and starts `probekeeper_publish`.
`check_lists` then fails the run if a list's file could not be read.

A backfill, or a manual run for an earlier day, reads the archive in the `backfill_archive` setting instead of the
live web. A scheduled run is live, however late it starts.

#### On call
- An old failure needs nothing once a later run has succeeded. Probes keep the last release meanwhile.
- Any task is safe to clear: a shard goes on where it stopped, and no strike counts twice.
- If the log blames our own network, no URL got a strike and the task is not retried. Run
  `probekeeper doctor` on a worker, fix what it reports, and trigger a new run.
- If `check_lists` failed, the cycle went on with the rows that it had. Fix the file that it names.
- If a task failed on the database or S3, bring that back and clear the task.
"""

from datetime import datetime
from typing import Any

from airflow.sdk import CronTriggerTimetable, Param, dag, get_current_context, task

from probekeeper_wiring import CURATED_LISTS, log, policy, workspace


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
                unread = sync_lists(ws, sources)
                work, shards = {"until": until.isoformat(), "unread": unread}, params["shards"] or 1
                log.info("This run reads the archive up to %s. Shards: %d.", until.date(), shards)
            else:
                plan = begin_cycle(ws, run.run_id, sources, params["visit_all"])
                work, shards = {"cycle_id": plan.cycle_id}, params["shards"] or plan.shards
                log.info("Cycle %d visits the live web. Shards: %d.", plan.cycle_id, shards)
        return [{**work, "shard": shard, "shards": shards} for shard in range(shards)]

    @task
    def snapshot(part: dict[str, Any]) -> str:
        with workspace() as ws:
            if "until" in part:
                from probekeeper.visits.backfill import backfill

                until = datetime.fromisoformat(part["until"])
                done = backfill(ws, ws.settings.backfill_archive, until, part["shard"], part["shards"])
                return f"URLs backfilled: {done.urls:,}. Captures: {done.captures:,}. URLs left: {done.unfinished:,}."
            from probekeeper.cycle.daily import snapshot_shard

            visited = snapshot_shard(ws, part["cycle_id"], part["shard"], part["shards"])
        return f"URLs visited: {visited:,}, beside those that `sync` or an earlier try had visited."

    @task(outlets=[CURATED_LISTS])
    def judge(parts: Any) -> dict[str, int]:
        from probekeeper.cycle.daily import finish_cycle
        from probekeeper.cycle.past_runs import finish_past_run

        with workspace() as ws:
            return finish_past_run(ws) if "until" in parts[0] else finish_cycle(ws, parts[0]["cycle_id"])

    @task
    def check_lists(parts: Any) -> str:
        from probekeeper.cycle.daily import require_lists_read
        from probekeeper.errors import InputError

        with workspace() as ws:
            if "cycle_id" in parts[0]:
                require_lists_read(ws, parts[0]["cycle_id"])
            elif unread := parts[0].get("unread"):
                raise InputError(
                    f"Could not read {', '.join(unread)}. The log of `sync` says why. Fix that, and run again."
                )
        return "Every list's file was read."

    parts = sync()
    snapshot.expand(part=parts) >> judge(parts) >> check_lists(parts)


probekeeper_daily()
