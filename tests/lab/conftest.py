import pytest

from tests.lab.running import Lab, why_no_lab
from tests.lab.scenarios import ORDINARY_SITES, SCENARIOS


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    if reason := why_no_lab():
        pytest.skip(reason)
    parts = [part for scenario in SCENARIOS for part in scenario.parts] + ORDINARY_SITES
    with Lab(tmp_path_factory.mktemp("lab"), parts) as started:
        yield started
