"""What every DAG must have. They are loaded in another process, so that Airflow's logging stays out of this one."""

import json
import subprocess
import sys

import pytest

from probekeeper.bundled import bundled_folder
from tests.support.airflow import plain_environment
from tests.support.airflow_api import AUDIT, DAGS, DAILY, JOB, PUBLISH

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("dag-policy")]

DESCRIBE = """
import json, sys
from airflow.dag_processing.dagbag import DagBag
sys.path.append(sys.argv[1])
bag = DagBag(sys.argv[1])
dags = {
    dag.dag_id: {
        "file": dag.fileloc,
        "help": dag.doc_md,
        "params": {name: dag.params.get_param(name).description for name in dag.params},
        "limited": bool(dag.dagrun_timeout and dag.on_failure_callback and dag.max_active_runs == 1),
        "catchup": dag.catchup,
        "cron": getattr(dag.timetable, "expression", None),
        "schedule": repr(dag.timetable),
        "tasks": {
            task.task_id: {
                "retries": task.retries,
                "limited": bool(task.execution_timeout and task.execution_timeout < dag.dagrun_timeout),
                "alerts": bool(task.on_failure_callback),
                "mapped": task.is_mapped,
                "outlets": [asset.name for asset in task.outlets],
            }
            for task in dag.tasks
        },
    }
    for dag in bag.dags.values()
}
imported = [name for name in sys.modules if name.startswith("probekeeper.")]
json.dump({"errors": bag.import_errors, "dags": dags, "imported": imported}, open(sys.argv[2], "w"))
"""


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("airflow")
    environment = {
        **plain_environment(),
        "AIRFLOW_HOME": str(folder),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "300",
    }
    command = [sys.executable, "-c", DESCRIBE, bundled_folder("dags"), folder / "dags.json"]
    subprocess.run(command, env=environment, check=True)
    return json.loads((folder / "dags.json").read_text())


def test_each_dag_loads_from_a_file_of_its_own(loaded):
    assert loaded["errors"] == {}
    assert set(loaded["dags"]) == set(DAGS)
    assert len({dag["file"] for dag in loaded["dags"].values()}) == len(DAGS)


def test_parsing_leaves_the_package_and_its_settings_alone(loaded):
    assert loaded["imported"] == []


@pytest.mark.parametrize("dag_id", DAGS)
def test_a_dag_has_retries_time_outs_parameters_help_and_alerts(loaded, dag_id):
    dag = loaded["dags"][dag_id]
    assert "On call" in dag["help"]
    assert dag["params"]
    assert all(dag["params"].values())
    assert dag["limited"]
    assert not dag["catchup"]
    for task in dag["tasks"].values():
        assert task["retries"] > 0
        assert task["limited"]
        assert task["alerts"]


def test_the_daily_dag_maps_shards_and_its_asset_starts_publishing(loaded):
    tasks = loaded["dags"][DAILY]["tasks"]
    assert {name: task["mapped"] for name, task in tasks.items()} == {
        "sync": False,
        "snapshot": True,
        "judge": False,
        "check_lists": False,
    }
    (asset,) = tasks["judge"]["outlets"]
    assert asset in loaded["dags"][PUBLISH]["schedule"]


@pytest.mark.parametrize("dag_id", sorted(set(DAGS) - {AUDIT, DAILY, JOB, PUBLISH}))
def test_the_other_dags_are_weekly(loaded, dag_id):
    minute, hour, day, month, weekday = loaded["dags"][dag_id]["cron"].split()
    assert (minute + hour + weekday).isdigit()
    assert day == month == "*"
