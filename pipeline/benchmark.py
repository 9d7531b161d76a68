"""The command for published protocols."""

from spreadcast.models.settings import LinkSettings, ProtocolSettings
from spreadcast.pipeline.command import (
    Changes,
    Jobs,
    Outcome,
    command,
    run_script,
    show_table,
    working_on,
)
from spreadcast.pipeline.ingest import Events
from spreadcast.tables.settings import ReadSettings

_MODEL_OPTIONS = (
    "window alpha decay weights model inputs layers negative_ratio examples epochs seed device"
)


@command(
    ("out", "cluster"),
    protocol_options=ProtocolSettings,
    reading=ReadSettings,
    changes=(LinkSettings, _MODEL_OPTIONS),
)
def benchmark(
    events: Events,
    *,
    jobs: Jobs = None,
    protocol_options: Changes,
    reading: Changes,
    changes: Changes,
) -> Outcome:
    """Score next-event prediction under a published protocol, beside EdgeBank.

    Example: spreadcast benchmark ml_uci.csv --protocol dyglib --seeds 5
    """
    from spreadcast.pipeline import protocols

    with working_on("Training and testing"):
        table = protocols.benchmark(
            str(events), jobs=jobs, **protocol_options, **reading, **changes
        )
    means = table.drop(columns="seed").groupby(["model", "negatives"], sort=False).mean()
    settings = ProtocolSettings(**protocol_options)
    document = means.loc["spreadcast"].to_dict("index") | settings.to_json()
    document["edgebank"] = means.loc["edgebank"].to_dict("index")
    head = (
        f"{settings.protocol}: mean of {settings.seeds} seed(s), trained on "
        f"{settings.train_negatives} negatives"
    )
    return Outcome(f"{head}\n{show_table(means.reset_index())}", document, table)


if __name__ == "__main__":
    run_script(benchmark)
