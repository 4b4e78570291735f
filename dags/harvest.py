"""### Find URLs to add

`candidates` searches by each list's topics, checks what it finds and proposes the best. `successors` looks for the new
address of dead and moved sites. Proposals wait for a curator, unless a list's policy approves them.

To build a list, name it alone in `lists`, and give a `country`, a `category`, and `keywords` or `seeds`. Later runs
go on with these by themselves.

#### On call
- A failure changes no list, and can wait for next week's run.
- One search service that fails does not fail the task; the log names it. If all fail, so does the task.
- A retry or a cleared task sends its queries again, and Brave charges for them.
"""

from airflow.sdk import Param, dag, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from probekeeper_wiring import CURATED_LISTS, from_next, policy, workspace


@dag(
    schedule=from_next("0 8 * * 1"),
    description="Proposes new URLs, and successors for dead ones",
    doc_md=__doc__,
    params={
        "lists": Param(
            None,
            type=["null", "array"],
            items={"type": "string"},
            description="The names of the lists to harvest for. Default: all.",
        ),
        "country": Param(
            None,
            type=["null", "string"],
            description="The list's country, such as KE. With this or the next three, name exactly one list.",
        ),
        "category": Param(None, type=["null", "string"], description="The category to propose, such as POLR."),
        "keywords": Param(
            None, type=["null", "array"], items={"type": "string"}, description="What to look for, in any language."
        ),
        "seeds": Param(
            None, type=["null", "array"], items={"type": "string"}, description="Pages like those that you want."
        ),
        "successors": Param(True, type="boolean", description="Look for the successors of dead sites too."),
    },
    # Both tasks ask the same services, each within their rate limits.
    max_active_tasks=1,
    **policy(task_hours=12, run_hours=48),
)
def probekeeper_harvest() -> None:
    @task(outlets=[CURATED_LISTS])
    def candidates() -> str:
        from probekeeper.harvest.brief import checked_brief
        from probekeeper.harvest.steps import harvest

        params = get_current_context()["params"]
        with workspace() as ws:
            keywords, seeds = params["keywords"] or (), params["seeds"] or ()
            brief = checked_brief(params["country"] or None, params["category"] or None, keywords, seeds)
            return str(harvest(ws, params["lists"] or (), brief))

    @task
    def successors() -> str:
        from probekeeper.harvest.successors import find_successors

        if not get_current_context()["params"]["successors"]:
            raise AirflowSkipException("Turned off for this run.")
        with workspace() as ws:
            searched = find_successors(ws)
        proposed = sum(len(one.proposals) for one in searched)
        return f"URLs searched for: {len(searched):,}. Successors and mirrors proposed: {proposed:,}."

    candidates()
    successors()


probekeeper_harvest()
