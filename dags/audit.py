"""### Review one list today

Trigger it with a list's name, or the path of its file. It visits that list alone, asks the witnesses, and queues what
it finds for a curator. It retires nothing and publishes nothing. The task's result names the HTML report.

#### On call
- A failure changes no list. A retry or a cleared task goes on where it stopped.
- A witness that is down does not fail the task. The result names it: trigger the DAG again later to hear it.
- If the log blames our own network, run `probekeeper doctor` on a worker, fix what it reports, and trigger a new run.
"""

from typing import Any

from airflow.sdk import Param, dag, get_current_context, task

from probekeeper_wiring import log, policy, workspace


@dag(
    schedule=None,
    description="Reviews one list, and queues what it finds",
    doc_md=__doc__,
    params={
        "list": Param(type="string", minLength=1, description="An imported list's name, or the path of its file."),
        "https": Param(False, type="boolean", description="Also propose https for the http URLs that have it."),
    },
    **policy(task_hours=6, run_hours=24),
)
def probekeeper_audit() -> None:
    @task
    def audit() -> dict[str, Any]:
        from probekeeper.audit.steps import audit_list

        params = get_current_context()["params"]
        with workspace() as ws:
            summary = audit_list(ws, params["list"], https=params["https"])
        log.info("%s", summary.describe())
        return summary.to_json()

    audit()


probekeeper_audit()
