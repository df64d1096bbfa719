"""The models that a job can name. Each is a `warn.plan.Model`."""

from warn.models.auto import Auto
from warn.models.baselines import Persistence, Seasonal
from warn.models.papers.classifiers import BinnedBayesModel, ForestModel, NaiveBayesModel, SvmModel, TreeModel
from warn.models.papers.regressors import NedeSvrModel, SarimaModel, SvrModel, TrendModel
from warn.models.pooled import Pooled
from warn.plan import Model

MODELS: dict[str, type[Model]] = {
    "pooled": Pooled,
    "auto": Auto,
    "naive-bayes": NaiveBayesModel,
    "binned-bayes": BinnedBayesModel,
    "tree": TreeModel,
    "forest": ForestModel,
    "svm": SvmModel,
    "svr": SvrModel,
    "nede-svr": NedeSvrModel,
    "sarima": SarimaModel,
    "trend": TrendModel,
    "persistence": Persistence,
    "seasonal": Seasonal,
}
