"""The briefing on every live story, of an export or of a run directory."""

from pathlib import Path
from typing import Any

from spreadcast.core.errors import InputError
from spreadcast.core.parallel import parallel_config
from spreadcast.core.settings import option_name
from spreadcast.graphs.cascades import Cascades, read_with_notes
from spreadcast.models.cascades.present import Present
from spreadcast.models.cascades.settings import BriefSettings
from spreadcast.pipeline.briefing import brief_on
from spreadcast.pipeline.opening import open_cascades
from spreadcast.pipeline.store.directory import is_run
from spreadcast.reports.result import Result


def brief(
    data: Any,
    *,
    live: Any = None,
    story: Any = None,
    as_of: Any = None,
    jobs: int | None = None,
    **options: Any,
) -> Result:
    """Brief on every live story: how far it will grow, who drives it, and who acts together.

    Parameters
    ----------
    data
        A run directory, or anything that `read_cascades` takes. Its finished stories are learned
        from, and its young ones are forecast.
    live
        Stories to forecast in place of those, read as `data` was.
    story
        An id, or words from a story's text. The result is then about that story alone.
    as_of
        The present: only earlier posts are used. By default, the time of the last post.
    jobs
        The number of cores; all by default.
    **options
        `horizon`, the age up to which stories are forecast; `observe`, as for `SizePredictor`;
        `drivers`, how many to list for each story; `passing`, the size whose chance is given;
        `seed`; and the options of `read_cascades`.

    Returns
    -------
    Result
        `stories` has a row for each live story, by expected `growth`. `drivers` has the further
        posts `expected` under its leading accounts, which with the story's `by_others` and
        `from_outside` add up to that growth. `same_stories` forecasts each group of `copies`,
        `groups` lists the accounts that act together, and `backtests` has the scores of the
        `size`, the chance of `passing` and the `drivers`. With `story`, it also has that story's
        `curve`, its repost `tree`, and the `effects` of blocking its drivers.

    Examples
    --------
    >>> import pandas, spreadcast
    >>> posts = [(c, k, "0" if k else "", 100 * c + k) for c in range(30) for k in range(5)]
    >>> log = pandas.DataFrame(posts[:-3], columns=["cascade", "user", "parent", "time"])
    >>> spreadcast.brief(log, horizon=24).stories[["cascade", "posts", "growth"]]
      cascade  posts  growth
    0      29      2       3
    """
    settings = BriefSettings.take(options)
    with parallel_config(jobs):
        if is_run(data):
            history = cascades_of_run(data)
            if unused := [name for name in options if name == "only" or live is None]:
                raise InputError(
                    f"{data} is a run, and has been read, so {option_name(unused[0])} would do "
                    "nothing. Leave it out."
                )
        else:
            history = read_with_notes(data, **options)
        if live is not None:
            live = read_with_notes(live, like=history, **options | {"only": None})
        return brief_on(Present.of(history, live, as_of, settings), settings, story)


def cascades_of_run(run: Any, other_remedy: str = "") -> Cascades:
    cascades = open_cascades(Path(run))
    if cascades is None:
        raise InputError(
            f"The run {run} has no stories, since its events have no cascade column. Ingest them "
            f"again with --cascade{other_remedy}."
        )
    return cascades
