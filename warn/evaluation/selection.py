"""A tournament's results as tables."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from warn.evaluation.anova import Effect, two_way_anova
from warn.evaluation.scores import confusion_matrix
from warn.evaluation.sheets import Sheet, figure, score_sheet
from warn.evaluation.tournament import Standing, Tournament

LEADERS_SHOWN = 8
FEATURES_SHOWN = 12
TERMINAL_ROWS = 5

_BRIEF = ("rps", "accuracy", "macro_f1", "rise_f1", "rmse", "mape")
_CLASSIFIER = (
    "accuracy",
    "precision",
    "recall",
    "macro_f1",
    "specificity",
    "false_positive_rate",
    "false_negative_rate",
)
_FULL = ("rps", *_CLASSIFIER, "rise_f1", "rmse", "mape")


@dataclass(frozen=True)
class Selection:
    tournament: Tournament
    holder: str
    """The default model, which a challenger must beat clearly."""
    baselines: Collection[str]
    windowed: Collection[str]
    """The t−k candidates, which the analysis of variance compares."""

    @property
    def standings(self) -> dict[int, Standing]:
        """The horizons at which anything could be scored."""
        return {horizon: each for horizon, each in self.tournament.standings.items() if each.entrants}

    def terminal_sheets(self) -> list[Sheet]:
        best = {str(horizon): next(iter(each.ranking.values())) for horizon, each in self.standings.items()}
        sheets = [
            *(self.ranking(horizon, _BRIEF, leaders=True) for horizon in self.standings),
            score_sheet("The first of each horizon, as a classifier", "Horizon", best, _CLASSIFIER),
            *(sheet.head(TERMINAL_ROWS) for sheet in (self.climate(), self.features(), self.left_out())),
            self.verdict(),
        ]
        return [sheet for sheet in sheets if sheet.rows]

    def as_json(self) -> dict[str, Any]:
        return {
            "origins": list(self.tournament.origins),
            "horizons": {
                horizon: {
                    "choice": standing.choice(self.holder),
                    "ranking": [
                        {
                            "candidate": name,
                            **asdict(scores),
                            "confusion": confusion_matrix(standing.cells(name)).tolist(),
                        }
                        for name, scores in standing.ranking.items()
                    ],
                    "anova": {source: asdict(effect) for source, effect in self._effects(standing).items()},
                    "left_out": standing.left_out,
                }
                for horizon, standing in self.tournament.standings.items()
            },
            "features": self._feature_shares(),
        }

    def verdict(self) -> Sheet:
        rows = []
        for horizon, standing in self.standings.items():
            best, scores = next(iter(standing.ranking.items()))
            held = standing.ranking[self.holder].rps if self.holder in standing.ranking else None
            choice = standing.choice(self.holder)
            rows.append([str(horizon), choice, best, figure(scores.rps, ".4f"), figure(held, ".4f")])
        return Sheet(
            "Which model to use",
            ["Horizon", "Use", "Lowest RPS", "Its RPS", f"RPS of {self.holder}"],
            rows,
            f"The best of many candidates is partly lucky, so {self.holder} stays unless another wins clearly.",
            text_columns=3,
        )

    def ranking(self, horizon: int, keys: Sequence[str] = _FULL, *, leaders: bool = False) -> Sheet:
        ranking = self.standings[horizon].ranking
        shown = {
            f"{place}. {name}" + (" (baseline)" if name in self.baselines else ""): scores
            for place, (name, scores) in enumerate(ranking.items(), 1)
            if not leaders or place <= LEADERS_SHOWN or name in (self.holder, *self.baselines)
        }
        cells = int(self.standings[horizon].rows.sum())
        title = f"Horizon {horizon}: {len(ranking)} candidates on the same {cells:,} forecasts"
        return score_sheet(title, "Candidate", shown, keys)

    def confusion(self, horizon: int, name: str) -> Sheet:
        classes = self.tournament.truth.scale.classes
        matrix = confusion_matrix(self.standings[horizon].cells(name))
        return Sheet(
            f"Confusion matrix of {name}",
            ["Observed", *(f"Forecast {each}" for each in classes)],
            [[each, *(f"{count:,}" for count in counts)] for each, counts in zip(classes, matrix, strict=True)],
        )

    def climate(self) -> Sheet:
        rows = []
        for name, candidate in self.tournament.candidates.items():
            pairs = [(each.ranking.get(candidate.label), each.ranking.get(name)) for each in self.standings.values()]
            scores = np.array([(a.rps, b.rps, a.accuracy, b.accuracy) for a, b in pairs if a and b])
            if not candidate.climate and scores.size:
                means = scores.mean(axis=0)
                rows.append([candidate.label, *map(format, means, (".4f", ".4f", ".1%", ".1%"))])
        return Sheet(
            "With and without climate",
            ["Candidate", "RPS with", "RPS without", "Accuracy with", "Accuracy without"],
            sorted(rows, key=lambda row: row[1]),
            "Means over the horizons. Climate here is every variable but the target and the population.",
        )

    def features(self) -> Sheet:
        shares = list(self._feature_shares().items())[:FEATURES_SHOWN]
        return Sheet(
            "Features chosen most often",
            ["Feature", "Share of fits"],
            [[name, f"{share:.0%}"] for name, share in shares],
            "Over the candidates that select features, with climate; t is the origin.",
        )

    def anova(self, horizon: int) -> Sheet:
        return Sheet(
            "Two-way ANOVA of the t−k models",
            ["Source", "Sum of squares", "df", "F", "p"],
            [
                [source, f"{each.sum_of_squares:.4f}", str(each.degrees), figure(each.f, ",.2f"), figure(each.p, ".2g")]
                for source, each in self._effects(self.standings[horizon]).items()
            ],
            "As in the papers. Accuracy and F1 come from the same forecasts, so p overstates the evidence.",
        )

    def left_out(self) -> Sheet:
        horizons: dict[tuple[str, str], list[str]] = {}
        for horizon, standing in self.tournament.standings.items():
            for entry in standing.left_out.items():
                horizons.setdefault(entry, []).append(str(horizon))
        rows = [[name, ", ".join(which), reason] for (name, reason), which in horizons.items()]
        note = "A later --from lets in the candidates that need more history."
        return Sheet("Left out", ["Candidate", "Horizons", "Reason"], rows, note, text_columns=3)

    def _effects(self, standing: Standing) -> dict[str, Effect]:
        table = [(each.accuracy, each.macro_f1) for name, each in standing.ranking.items() if name in self.windowed]
        if len(table) < 2:
            return {}
        return dict(zip(("Model", "Metric (accuracy, F1)", "Error"), two_way_anova(np.array(table)), strict=True))

    def _feature_shares(self) -> dict[str, float]:
        tournament = self.tournament
        selectors = [t for name, t in tournament.trials.items() if t.features and tournament.candidates[name].climate]
        fits = sum(len(tournament.origins) - len(trial.skipped) for trial in selectors)
        chosen = sum((trial.features for trial in selectors), Counter[str]())
        return {name: count / fits for name, count in chosen.most_common()}
