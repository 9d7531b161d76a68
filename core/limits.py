"""The largest input that is accepted. Each limit is stated in docs/inputs.md."""

from spreadcast.core.errors import InputError

LINE_BYTES = 16_000_000
DOCUMENT_BYTES = 1_000_000_000  # of one JSON document, which is held in memory
FIELDS = 10_000  # of JSON records
XML_BYTES = 200_000_000
XML_DEPTH = 100
MEMBERS = 1_000_000  # files in an archive
EXPANSION = 100  # of a compressed file; tables of events come to about 3 to 30
FREELY_UNPACKED_BYTES = 20_000_000  # up to here, a file may expand by any factor
ROWS = 1_000_000_000
NODES = 500_000_000
WINDOWS = 1_000_000
OVERLAP = 100  # sliding windows that share one event
LINKS = 50_000_000  # rows of one forecast
EXPORTED_ROWS = 50_000_000  # of snapshots or of entropy
EXPORTED_VALUES = 1_000_000_000  # nodes × the size of a vector
GRAPH_EDGES = 2_000_000  # of all snapshots, as GEXF, GraphML or NetworkX graphs
RANKED_PAIRS = 1_000_000_000  # test events × targets, under TGB's protocol
TYPES = 10_000  # of event
ATTRIBUTES = 100  # of nodes
TEXTS = 200_000  # distinct ones in an attribute, each of which the encoder must read
NEXT_USERS = 1000  # for one cascade
HORIZON = 100_000  # steps of a forecast
RUNS = 100_000_000  # of a simulation
TOPICS = 32  # simulated together
CELLS = 50_000_000  # steps × locations × keywords
KEYWORDS = 100
TRIALS = 10_000  # fits of one sweep
# Of one request to a server; these are stated in docs/live.md.
REQUEST_BYTES = 2_000_000
REQUEST_ROWS = 10_000  # events, or pairs
REQUEST_NODES = 100
REQUEST_LINKS = 1000  # in one list
REQUEST_ID_LENGTH = 1000
CONNECTIONS = 1000  # to a server at once


def enforce(count: float, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{what} is over the limit of {limit:,}. {remedy}")
