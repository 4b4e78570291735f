"""Keeps working the imports in copies of released DAGs and plugins, whose modules have since moved."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# From a module under probekeeper.cycle to where its names are now.
MOVED = {
    "discovery.harvesting": "harvest.steps",
    "discovery.successors": "harvest.successors",
    "discovery.topics": "topics.steps",
    "operating.alerts": "services.alerts",
    "operating.connections": "operations.connections",
    "operating.maintenance": "visits.pruning",
    "publishing": "publish.steps",
    "scoring.forecasts": "forecasts.steps",
    "scoring.reporting": "reports.steps",
    "visits.backfill": "visits.backfill",
    "visits.signatures": "verdicts.refreshing",
    "workspace": "workspace",
}
_PREFIX = "probekeeper.cycle."
_FOLDERS = {name.partition(".")[0] for name in MOVED if "." in name}


class _Forwarder:
    """An import hook. It is asked only for modules that do not exist."""

    def find_spec(self, name: str, *_where: object) -> ModuleSpec | None:
        old = name.removeprefix(_PREFIX)
        is_ours = name.startswith(_PREFIX) and (old in MOVED or old in _FOLDERS)
        return ModuleSpec(name, self, is_package=old in _FOLDERS) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if new := MOVED.get(module.__name__.removeprefix(_PREFIX)):
            sys.modules[module.__name__] = importlib.import_module(f"probekeeper.{new}")


def install() -> None:
    sys.meta_path.append(_Forwarder())
