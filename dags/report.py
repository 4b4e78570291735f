"""### Publish the scorecard

`forecasts` learns which URLs are likely to change or die, which the daily DAG then visits sooner. `scorecard` rates
every list and writes the report to the published store; its result is the page's address.

#### On call
- A failure changes no list or release. The last report and forecasts stay in use, so it can wait for next week's run.
- If only `forecasts` keeps failing, trigger a run with `forecasts` off to get the report out.
"""

from typing import Any

from airflow.sdk import Param, dag, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from probekeeper_wiring import from_next, policy, workspace


@dag(
    schedule=from_next("0 6 * * 1"),
    description="Fits the forecasts and publishes the scorecard",
    doc_md=__doc__,
    params={"forecasts": Param(True, type="boolean", description="Fit the forecasts again before the report.")},
    **policy(task_hours=2, run_hours=12),
)
def probekeeper_report() -> None:
    @task
    def forecasts() -> dict[str, Any]:
        from probekeeper.forecasts.steps import fit_forecasts

        if not get_current_context()["params"]["forecasts"]:
            raise AirflowSkipException("Turned off for this run.")
        with workspace() as ws:
            return fit_forecasts(ws)

    @task(trigger_rule="none_failed")
    def scorecard() -> str:
        from probekeeper.reports.steps import publish_report

        with workspace() as ws:
            return publish_report(ws)

    forecasts() >> scorecard()


probekeeper_report()
