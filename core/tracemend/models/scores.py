"""A model's scores. Each says what it rests on, and one that doesn't exist says why."""

from dataclasses import dataclass, field

EXACT, AT_LEAST, AT_MOST, ESTIMATE, SAMPLE, NONE = "exact", "at least", "at most", "estimate", "sample", "none"
SCORES = ("fitness", "precision", "f_score", "generalization", "simplicity")


@dataclass(frozen=True)
class Score:
    value: float | None
    basis: str = EXACT
    note: str = ""

    def __str__(self) -> str:
        if self.value is None:
            return "none"
        return {EXACT: "", AT_LEAST: "≥ ", AT_MOST: "≤ "}.get(self.basis, "≈ ") + f"{self.value:.3f}"


@dataclass(frozen=True)
class Scores:
    fitness: Score
    precision: Score
    precision_share: float
    """The share of the log's prefixes that precision and generalization rest on."""
    generalization: Score
    simplicity: Score
    of_tree: dict[str, float | None] = field(default_factory=dict)
    """The TGIPM paper's measures, for a process tree."""

    @property
    def f_score(self) -> Score:
        fitness, precision = self.fitness.value, self.precision.value
        if fitness is None or precision is None:
            return Score(None, NONE)
        basis = self.fitness.basis if self.precision.basis == EXACT else ESTIMATE
        return Score(2 * fitness * precision / (fitness + precision) if fitness + precision else 0.0, basis)

    @property
    def named(self) -> dict[str, Score]:
        return {name: getattr(self, name) for name in SCORES}
