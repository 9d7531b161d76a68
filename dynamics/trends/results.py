"""What a trend forecast learns and finds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from spreadcast.dynamics.trends.cube import Cube
from spreadcast.tables.writer import check_destination, write_table


@dataclass(frozen=True)
class TrendFit:
    """What a TrendForecaster learns, and describes as its attributes. The fields are saved."""

    cube: Cube
    period: int
    forecast: pd.DataFrame
    parts: pd.DataFrame
    groups: np.ndarray
    coefficients: pd.DataFrame = field(default_factory=pd.DataFrame)


@dataclass(frozen=True)
class Findings:
    """What FluxCube learned. It describes the fitted past, and proves no cause.

    Attributes
    ----------
    relations : pandas.DataFrame
        For each `keyword` and `other` in each `location`: their `relation`, `effect_on_keyword` and
        `effect_on_other`. An effect is the change in one's growth per step with the other at its
        top. `sure` means that both keep their sign, and are not slight, in every fit.
    groups : pandas.DataFrame
        Each `location`'s `group`, counted from 1.
    flows : pandas.DataFrame
        The `strength` from `from_group` to `to_group`, by `keyword` and `time`.
    seasons : pandas.DataFrame
        Each series' `lift` at each `phase` of the season, and when that was `last_seen`.

    Examples
    --------
    >>> import pandas, spreadcast
    >>> searches = pandas.DataFrame({"time": range(12), "tea": [20, 50] * 6})
    >>> spreadcast.TrendForecaster(model="fluxcube").fit(searches).explain().groups
      location  group
    0      all      1
    """

    relations: pd.DataFrame
    groups: pd.DataFrame
    flows: pd.DataFrame
    seasons: pd.DataFrame

    def save(self, folder: str | Path, inputs: Iterable[str | Path] = ()) -> None:
        """Write relations.csv, groups.csv, flows.csv and seasons.csv.

        Parameters
        ----------
        folder
            It is made if it does not exist.
        inputs
            Files that must not be overwritten.
        """
        Path(folder).mkdir(parents=True, exist_ok=True)
        protected = list(map(Path, inputs))
        for name, table in vars(self).items():
            path = Path(folder) / f"{name}.csv"
            check_destination(path, (".csv",), protected)
            write_table(table, path)
