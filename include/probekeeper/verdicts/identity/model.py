"""The logistic model that weighs the measures. `python -m bench.history --train` writes its file."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from math import exp, sqrt
from pathlib import Path

from probekeeper.verdicts.identity.marks import Rarity, pack, unpack

MODEL_FILE = Path(__file__).with_name("model.json")


@dataclass(frozen=True, slots=True)
class SamenessModel:
    intercept: float
    weights: Mapping[str, float]
    rarity: Rarity

    def chance_of_same(self, measures: Mapping[str, float]) -> float:
        score = self.intercept + sum(weight * scaled(measures[name]) for name, weight in self.weights.items())
        return 1 / (1 + exp(-score))

    def dumps(self) -> str:
        levels = defaultdict(list)
        for value, level in self.rarity.levels.items():
            levels[level].append(value)
        rarity = {str(level): pack(marks) for level, marks in sorted(levels.items())}
        data = {"version": 1, "intercept": self.intercept, "weights": self.weights, "rarity": rarity}
        return json.dumps(data, indent=1) + "\n"

    @classmethod
    def loads(cls, text: str) -> "SamenessModel":
        data = json.loads(text)
        rarity: dict[int, float] = {}
        for level, marks in data["rarity"].items():
            rarity.update(dict.fromkeys(unpack(marks), float(level)))
        return cls(data["intercept"], data["weights"], Rarity(rarity))


def scaled(measure: float) -> float:
    """The first few things in common say more than the rest."""
    return sqrt(measure)


@cache
def built_in_model() -> SamenessModel:
    return SamenessModel.loads(MODEL_FILE.read_text(encoding="utf-8"))
