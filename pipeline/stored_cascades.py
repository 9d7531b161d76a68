"""The cascades that a run's report follows, kept as one Parquet table."""

from pathlib import Path
from typing import Any

import pandas as pd

from spreadcast.graphs.cascades import Cascades, read_cascades
from spreadcast.pipeline.run_directory import Run
from spreadcast.pipeline.stored_events import reading
from spreadcast.tables.errors import InputError, notices

_FILE = "cascades.parquet"


def store_own_cascades(run: Run, events: Path, read: dict[str, Any], add: bool = False) -> None:
    """Keep the cascades of an event file that has them. `read` is how its events were read."""
    if "cascade" not in read["columns"]:
        return
    if not (events.is_file() or events.is_dir()):
        notices.warning("A stream cannot be read twice, so its cascades are not kept.")
        return
    options = read["options"] | {
        role: read["columns"][role] for role in ("source", "target", "cascade")
    }
    try:
        cascades = read_cascades(str(events), stances=False, **options)
    except InputError as error:
        notices.warning(f"The report will not follow the cascades. {error}")
        return
    store_cascades(run, cascades, add)


def store_cascades(run: Run, cascades: Cascades, add: bool = False) -> None:
    """With `add`, they join those that the run has. A row in both keeps its larger count."""
    tables = [cascades.to_frame()]
    if add and (held := load_cascades(run)):
        tables.insert(0, held.to_frame())
    numbered = (t.assign(copy=t.groupby(list(t), dropna=False).cumcount()) for t in tables)
    table = pd.concat(numbered).drop_duplicates().drop(columns="copy") if add else tables[0]
    with run.writing("cascades", len(table), calendar=cascades.calendar) as folder:
        table.to_parquet(folder / _FILE, index=False)


def load_cascades(run: Run) -> Cascades | None:
    if not run.has("cascades"):
        return None
    time_format = "s" if run.require("cascades")["calendar"] else "steps"
    with reading(folder := run.folder("cascades")):
        return read_cascades(pd.read_parquet(folder / _FILE), time_format=time_format)
