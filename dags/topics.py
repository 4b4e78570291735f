"""### Fit the topic model

Learns topics and categories from the stored pages, for the harvest, the scorecard and the review app. It fetches
no listed page. Topics keep their ids and the names that curators gave them.

#### On call
- After a failure the last model stays in use, so it can wait for next week's run.
- A task that was killed most likely ran out of memory: 30,000 pages need up to 3 GB.
- The first run downloads the embedding model (1.9 GB). Without it, words stay untranslated and the log says so.
"""

from airflow.sdk import Param, dag, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from probekeeper_wiring import from_next, policy, workspace


@dag(
    schedule=from_next("0 12 * * 0"),
    description="Fits topics and categories to the stored pages",
    doc_md=__doc__,
    params={
        "select_again": Param(
            False, type="boolean", description="Choose the number of topics and alpha again, which takes longer."
        )
    },
    **policy(task_hours=6, run_hours=20),
)
def probekeeper_topics() -> None:
    @task
    def fit() -> str:
        from probekeeper.topics.fitting import TooFewPagesError
        from probekeeper.topics.steps import fit_topics

        with workspace() as ws:
            try:
                return str(fit_topics(ws, select_again=get_current_context()["params"]["select_again"]))
            except TooFewPagesError as error:
                raise AirflowSkipException(str(error)) from None

    fit()


probekeeper_topics()
