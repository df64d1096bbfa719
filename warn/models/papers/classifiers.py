"""The settings of the models that learn the class itself."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from warn.models.papers.windowed import Count, RowLimit, WindowModel, number_or, with_indicators

if TYPE_CHECKING:
    from warn.core.prediction import Prediction, Task

Selection = Literal["none", "k-best", "data", "function"]
Resampling = Literal["smote", "random", "none"]
Keep = Annotated[int | str, number_or("log2", "10%", "50%", "auto", most=1000)]


class WindowClassifier(WindowModel):
    family: Annotated[str, Field(pattern=r"^(all|[A-Z])$")] = "all"
    """"all" learns from every target period; "A" from the latest alone, "B" from the one before it, and so on."""
    selection: Selection = "k-best"
    filter: Literal["chi-square", "relieff", "information-gain", "gain-ratio", "symmetrical-uncertainty"] = "gain-ratio"
    aggregation: Literal["mean", "geomean", "min", "median"] = "mean"
    keep: Keep = "auto"
    resampling: Resampling = "none"

    @abstractmethod
    def classifier(self, categorical: list[int], rows: int) -> Any:
        """An unfitted scikit-learn classifier for that many rows, with category codes in those columns."""

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.papers.classification import classify

        return classify(self, task)


class NaiveBayesModel(WindowClassifier):
    name: str = "naive-bayes"
    resampling: Resampling = "smote"

    def classifier(self, categorical: list[int], rows: int) -> Any:
        from warn.methods.bayes import NaiveBayes

        return NaiveBayes(categorical)


class BinnedBayesModel(WindowClassifier):
    name: str = "binned-bayes"
    bins: Annotated[int | Literal["auto"], number_or("auto", most=100)] = "auto"

    def classifier(self, categorical: list[int], rows: int) -> Any:
        from warn.methods.bayes import BinnedBayes

        return BinnedBayes(categorical=categorical) if self.bins == "auto" else BinnedBayes([self.bins], categorical)


class TreeModel(WindowClassifier):
    name: str = "tree"
    keep: Keep = 8
    resampling: Resampling = "random"
    min_leaf: Count | None = None
    """Unset: the square root of the number of rows. The paper's 1 makes every probability 0 or 1."""

    def leaf(self, rows: int) -> int:
        return self.min_leaf or math.isqrt(rows)

    def classifier(self, categorical: list[int], rows: int) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(criterion="gini", min_samples_leaf=self.leaf(rows), random_state=0)
        return with_indicators(tree, categorical)


class ForestModel(TreeModel):
    name: str = "forest"
    selection: Selection = "none"
    max_rows: RowLimit = 10_000
    trees: Annotated[Count, Field(le=2000)] = 50

    def classifier(self, categorical: list[int], rows: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        # Averaging smooths the probabilities, so the leaves can be a third as large as a lone tree's.
        forest = RandomForestClassifier(self.trees, min_samples_leaf=self.leaf(rows // 9), random_state=0)
        return with_indicators(forest, categorical)


class SvmModel(WindowClassifier):
    name: str = "svm"
    keep: Keep = 8
    max_rows: RowLimit = 2000

    def classifier(self, categorical: list[int], rows: int) -> Any:
        from sklearn.svm import SVC

        return with_indicators(SVC(), categorical)
