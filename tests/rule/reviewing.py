"""The rule on a panel alone, with no store and no bulletin."""

import json

from warn.forecasting import forecast_from
from warn.history.areas import AreaHistory
from warn.history.districts import DistrictHistory
from warn.rule.ledger import Ledger
from warn.rule.review import review
from warn.situations import Situation


def situation_of(panel, plan, ledger=None):
    districts = DistrictHistory(panel, plan.risk, max(plan.horizons))
    told = (ledger.states_for_readers, ledger.states) if ledger else ()
    return Situation(forecast_from(districts, plan), AreaHistory(districts, "all", *told))


def reviewed(panel, plan, ledger, **options):
    """The ledger goes through JSON on its way in, as it does between two cycles."""
    ledger = ledger and Ledger.from_json(json.loads(json.dumps(ledger.as_json())))
    return review(situation_of(panel, plan, ledger), ledger, **options)
