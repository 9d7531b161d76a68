"""The estimators for live cascades: how large, and who next."""

from dataclasses import replace
from functools import partial
from typing import Any, Self, TypeVar

import pandas as pd

from spreadcast.core.durations import require_unit
from spreadcast.core.estimator import Estimator
from spreadcast.core.parallel import parallel_config
from spreadcast.core.settings import option_name
from spreadcast.graphs.cascades import Cascades, read_cascades
from spreadcast.models.backtest import Backtest
from spreadcast.models.cascades.model import CascadeModel, known_history
from spreadcast.models.cascades.next_users import NextUserModel
from spreadcast.models.cascades.settings import NextSettings, SizeSettings
from spreadcast.models.cascades.size import SizeModel
from spreadcast.reports.cascades import cascade_result, history_source, next_page, size_page
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, Shown

Model = TypeVar("Model", bound=CascadeModel[Any])


class CascadeEstimator(Shown, Estimator[Model]):
    """What `SizePredictor` and `NextUserPredictor` share."""

    def backtest(self, jobs: int | None = None) -> Backtest:
        """Refit on what came before the last fifth of the cascades, and forecast those.

        Parameters
        ----------
        jobs
            The number of cores; all by default.

        Returns
        -------
        Backtest
            A row for the model, and one for each simple rule.
        """
        with parallel_config(jobs):
            return self.learned.backtest(self)

    def refitted(self, history: Cascades, jobs: int | None = None, **changes: Any) -> Self:
        """Fit a new estimator like this one. It keeps any friendships.

        Parameters
        ----------
        history
            `history_`, or a part of it.
        jobs
            The number of cores; all by default.
        **changes
            Settings in place of this estimator's.

        Returns
        -------
        Estimator
        """
        changed = replace(self, **changes)
        # Only the changes: a model that an earlier release saved may hold a number of seconds.
        _require_units(history, changes)
        with parallel_config(jobs):
            return changed._fitted_as(self.learned.refitted(history, changed))

    def _result(
        self, forecast: pd.DataFrame | None, page: Any, as_of: Any, reading: dict[str, Any]
    ) -> Result:
        if forecast is None:
            self.learned.check_as_of(as_of, self, reading.get("stray_dates"))
        # The result keeps a copy of the settings, which `set_params` cannot change.
        backtest = partial(self.learned.backtest_if_possible, replace(self), as_of)
        source = history_source(self.learned.history, as_of)
        page = partial(page, settings=self.get_params(), source=source)
        return cascade_result(forecast, backtest, page)


class SizePredictor(CascadeEstimator[SizeModel], SizeSettings):
    """Forecast how large live cascades will be at a horizon, with a 90% interval.

    Sizes count rows, the root and repeats included. One model serves every age, from the first
    moment to the horizon. The interval is conformal, and scaled by a model of the errors.

    {settings}

    Attributes
    ----------
    history_ : Cascades
        What it learned from. Live cascades go on from their rows here.

    Examples
    --------
    >>> import pandas, spreadcast
    >>> posts = [(c, f"u{k}", 100 * c + k) for c in range(30) for k in range(5)]
    >>> history = pandas.DataFrame(posts, columns=["cascade", "user", "time"])
    >>> live = pandas.DataFrame({"cascade": "new", "user": ["u0", "u1"], "time": [3000, 3001]})
    >>> model = spreadcast.SizePredictor(horizon=24).fit(history)
    >>> model.predict(live)[["cascade", "observed", "estimate"]]
      cascade  observed  estimate
    0     new         2         5
    """

    schema = SizeModel

    def fit(
        self, history: Any, *, as_of: Any = None, jobs: int | None = None, **reading: Any
    ) -> Self:
        """Learn from the cascades that were watched until the horizon.

        Parameters
        ----------
        history
            Anything that `read_cascades` takes.
        as_of
            Use no row from this time on.
        jobs
            The number of cores; all by default.
        **reading
            Options of `read_cascades`.

        Returns
        -------
        self
        """
        with parallel_config(jobs):
            known = known_history(read_cascades(history, stances=False, **reading), as_of)
            _require_units(known, self.get_params())
            return self._fitted_as(SizeModel.fit(known, self))

    def predict(
        self, live: Any, *, as_of: Any = None, jobs: int | None = None, **reading: Any
    ) -> pd.DataFrame:
        """Forecast each live cascade from its rows in `live` and in the history.

        Parameters
        ----------
        live
            Anything that `read_cascades` takes. It is read as the history was.
        as_of
            The present, which gives each cascade its age. By default, it is the last time at
            which the cascade was watched. A model that has seen later rows is refitted.
        jobs
            The number of cores; all by default.
        **reading
            Options of `read_cascades` in place of the history's. `stray_dates="keep"` also accepts
            an `as_of` long after the last row.

        Returns
        -------
        pandas.DataFrame
            `cascade`, `observed`, `estimate`, `lower`, `upper`, and `age` in seconds or steps. A
            cascade that is past the horizon is given as it stood then.
        """
        with parallel_config(jobs):
            return self.learned.predict(live, self, as_of, **reading)

    def result(self, live: Any = None, *, as_of: Any = None, **reading: Any) -> Result:
        """Answer as `spreadcast size` does.

        Parameters
        ----------
        live, as_of, **reading
            As for `predict`.

        Returns
        -------
        Result
            With the `forecast`; or without `live`, with the `backtest` if there can be one.
        """
        sizes = None if live is None else self.predict(live, as_of=as_of, **reading)
        page = partial(size_page, calendar=self.history_.calendar)
        return self._result(sizes, page, as_of, reading)

    def report(self, live: Any = None, *, as_of: Any = None, **reading: Any) -> Page:
        """Draw the forecast for any live cascades, beside the backtest.

        Parameters
        ----------
        live, as_of, **reading
            As for `predict`.

        Returns
        -------
        Page
        """
        return self.result(live, as_of=as_of, **reading).report()


class NextUserPredictor(CascadeEstimator[NextUserModel], NextSettings):
    """Name the likeliest next users of live cascades.

    Boosted trees rank candidates by follow-up counts, activity and friendships.

    {settings}

    Attributes
    ----------
    history_ : Cascades
        What it learned from. Live cascades go on from their rows here.
    users_ : pyarrow.Array
        Everyone whom it can name.

    Examples
    --------
    >>> import pandas, spreadcast
    >>> posts = [(time // 2, f"u{time % 20}", time) for time in range(600)]
    >>> history = pandas.DataFrame(posts, columns=["cascade", "user", "time"])
    >>> live = pandas.DataFrame({"cascade": "new", "user": ["u4"], "time": [600]})
    >>> spreadcast.NextUserPredictor().fit(history).predict(live, top=1).user.tolist()
    ['u5']
    """

    schema = NextUserModel

    def fit(
        self,
        history: Any,
        friends: Any = None,
        *,
        as_of: Any = None,
        jobs: int | None = None,
        **reading: Any,
    ) -> Self:
        """Learn who follows whom.

        Parameters
        ----------
        history
            Anything that `read_cascades` takes.
        friends
            An edge list or a NetworkX graph, whose edges are read both ways.
        as_of
            Use no row from this time on.
        jobs
            The number of cores; all by default.
        **reading
            Options of `read_cascades`.

        Returns
        -------
        self
        """
        with parallel_config(jobs):
            known = known_history(read_cascades(history, stances=False, **reading), as_of)
            return self._fitted_as(NextUserModel.fit(known, self, friends))

    def predict(
        self,
        live: Any,
        top: int = 10,
        *,
        as_of: Any = None,
        jobs: int | None = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """List the likeliest users to come next who are not in the cascade yet.

        Parameters
        ----------
        live, as_of, jobs, **reading
            As for `SizePredictor.predict`.
        top
            The most users for each cascade. Those with next to no chance are not listed.

        Returns
        -------
        pandas.DataFrame
            `cascade`, `rank`, `user`, the `probability` of being the very next one, and `unseen`:
            the chance that the next one is in neither the history nor the friendships.
        """
        with parallel_config(jobs):
            return self.learned.predict(live, self, top, as_of, **reading)

    def result(
        self, live: Any = None, top: int = 10, *, as_of: Any = None, **reading: Any
    ) -> Result:
        """Answer as `spreadcast next` does.

        Parameters
        ----------
        live, top, as_of, **reading
            As for `predict`.

        Returns
        -------
        Result
            With the `forecast`; or without `live`, with the `backtest` if there can be one.
        """
        users = None if live is None else self.predict(live, top, as_of=as_of, **reading)
        return self._result(users, next_page, as_of, reading)

    def report(self, live: Any = None, top: int = 10, *, as_of: Any = None, **reading: Any) -> Page:
        """Draw the forecast for any live cascades, beside the backtest.

        Parameters
        ----------
        live, top, as_of, **reading
            As for `predict`.

        Returns
        -------
        Page
        """
        return self.result(live, top, as_of=as_of, **reading).report()


def _require_units(history: Cascades, settings: dict[str, Any]) -> None:
    if history.calendar:
        for name in ("horizon", "observe"):
            require_unit(settings.get(name), option_name(name))
