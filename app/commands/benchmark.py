"""The command for published protocols."""

from typing import TYPE_CHECKING

from spreadcast.commands.frame import Changes, command, working_on
from spreadcast.commands.ingest import Events
from spreadcast.models.links.settings import LinkSettings, ProtocolSettings
from spreadcast.tables.settings import ReadSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result

_MODEL_OPTIONS = (
    "window alpha decay weights model inputs layers negative_ratio examples epochs seed device"
)


@command(
    ("jobs", "out", "cluster"),
    protocol_options=ProtocolSettings,
    reading=ReadSettings,
    changes=(LinkSettings, _MODEL_OPTIONS),
)
def benchmark(
    events: Events,
    *,
    protocol_options: Changes,
    reading: Changes,
    changes: Changes,
) -> "Result":
    """Score next-event prediction under a published protocol, beside EdgeBank.

    Example: spreadcast benchmark ml_uci.csv --protocol dyglib --seeds 5
    """
    from spreadcast.pipeline.studies import protocols
    from spreadcast.reports.result import Result, show_table

    with working_on("Training and testing"):
        table = protocols.benchmark(str(events), **protocol_options, **reading, **changes)
    means = table.drop(columns="seed").groupby(["model", "negatives"], sort=False).mean()
    settings = ProtocolSettings(**protocol_options)
    document = means.loc["spreadcast"].to_dict("index") | settings.to_json()
    document["edgebank"] = means.loc["edgebank"].to_dict("index")
    head = (
        f"{settings.protocol}: mean of {settings.seeds} seed(s), trained on "
        f"{settings.train_negatives} negatives"
    )
    return Result(f"{head}\n{show_table(means.reset_index())}", document, table)
