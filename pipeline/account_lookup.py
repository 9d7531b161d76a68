"""The busiest accounts' likely partners and entropy, for the reader of a run's report."""

import numpy as np

from spreadcast.models.links.favourites import by_activity
from spreadcast.models.links.forecast import LinkForecast
from spreadcast.reports.accounts import Accounts

# These bound the work, however large the log is.
_ACCOUNTS = 1000
_PARTNERS = 5


def look_up_accounts(forecast: LinkForecast, lists_partners: bool, explain: bool) -> Accounts:
    indexes, as_of = forecast.indexes, forecast.as_of
    reader = forecast.pairs.reader({})
    anyone = reader.restrictions(False, None, reader.exclusions(None))
    sources = anyone.pools(indexes.pairs, as_of).sources
    busiest = by_activity(indexes, as_of, [sources])[0][:_ACCOUNTS]
    ids = indexes.log.ids.take(busiest).to_pylist()
    partners = forecast.top(_PARTNERS, node=ids, explain=explain) if lists_partners else None
    entropy = indexes.entropy.as_of(np.arange(len(indexes.graph.ids)), as_of).weighted
    return Accounts(busiest, len(sources), partners, entropy)
