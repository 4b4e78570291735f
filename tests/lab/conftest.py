import pytest

from tests.conftest import CORPUS
from tests.lab.kenya import PlantedList
from tests.lab.running import Lab, why_no_lab
from tests.lab.scenarios import ORDINARY_SITES, SCENARIOS


@pytest.fixture(scope="package")
def kenya():
    return PlantedList(CORPUS) if CORPUS.is_dir() else None


@pytest.fixture(scope="package")
def lab(tmp_path_factory, kenya):
    if reason := why_no_lab():
        pytest.skip(reason)
    parts = [part for scenario in SCENARIOS for part in scenario.parts] + ORDINARY_SITES
    parts += kenya.parts if kenya else []
    with Lab(tmp_path_factory.mktemp("lab"), parts) as started:
        yield started
