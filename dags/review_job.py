"""### Do what a curator asked for in the review app

The app triggers it for an audit, a search for new URLs, English gists or the scorecard, and shows its progress.

#### On call
- A failure changes no list, and the curator sees its cause. They can start the job again.
- While this DAG is paused, the app can start none of these.
"""

from airflow.sdk import Param, dag, get_current_context, task

from probekeeper_wiring import policy, workspace


@dag(
    schedule=None,
    description="Runs a job that was started in the review app",
    doc_md=__doc__,
    params={"job": Param(type="integer", minimum=1, description="The job's number in the review app.")},
    **policy(task_hours=12, run_hours=48),
)
def probekeeper_review_job() -> None:
    @task
    def run() -> str:
        from probekeeper.operations.jobs import run_job

        with workspace() as ws:
            return run_job(ws, get_current_context()["params"]["job"])

    run()


probekeeper_review_job()
