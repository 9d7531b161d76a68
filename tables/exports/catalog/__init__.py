"""Every export that is known, in the order in which they are tried.

docs/exports.md shows how to add one.
"""

from spreadcast.tables.exports.catalog import edge_lists, platforms, twitter

EXPORTS = [*twitter.EXPORTS, *platforms.EXPORTS, *edge_lists.EXPORTS]
SERIES_EXPORTS = twitter.SERIES_EXPORTS
