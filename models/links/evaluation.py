"""The tables in which a link model's scores are kept, and the words of their verdicts."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from spreadcast.models.backtest import Backtest, Comparison

MODELS = ("spreadcast", "edgebank", "popularity")
TOP_RULES = ("frequency", "popularity")
BEATS = "beats the rule"
LOSES = "loses to the rule"
TIES = "no clear difference"
LIKE_CHANCE = "no better than chance"
TOO_FEW = "too few links to tell"
COLUMNS = [
    *("list", "metric", "spreadcast", "rule", "rule_score", "chance"),
    *("lead", "lead_lower", "lead_upper", "verdict", "links", "windows", "resampled"),
]
_AUC_OF_SOME_SKILL = 0.6


@dataclass(frozen=True)
class Evaluation:
    """The tables of a link model's backtest. The manual's page on links describes their columns.

    Attributes
    ----------
    overall : pandas.DataFrame
        Scores by model, part of the log, kind of negative and kind of link.
    per_step : pandas.DataFrame
        The model's scores in each window that has links.
    top_links : pandas.DataFrame
        How many of the k likeliest links happened, beside simple rules.
    reliability : pandas.DataFrame
        The share of candidates that happened, by the probability that they were given.
    lists : pandas.DataFrame
        The scores of four whole lists beside the best simple rule's, and a `verdict` on each. A
        scorer of your own adds a column. It is empty in an evaluation from before release 0.4.
    """

    overall: pd.DataFrame
    per_step: pd.DataFrame
    top_links: pd.DataFrame
    reliability: pd.DataFrame
    lists: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def lacks_skill(self) -> bool:
        """Whether the test part had enough links to show skill, and showed none."""
        verdicts = set(self.lists.get("verdict", []))
        is_a_coin = self.score("auc_upper") < _AUC_OF_SOME_SKILL
        return verdicts <= {LIKE_CHANCE, TOO_FEW} and (LIKE_CHANCE in verdicts or is_a_coin)

    @property
    def is_mostly_newcomers(self) -> bool:
        """Whether most of the test part's links involve a node that was not yet known."""
        return not self.score("left_out") <= 0.5  # it is NaN where all of them do

    def backtest(self) -> Backtest:
        """Judge the top links against the simple rules.

        Returns
        -------
        Backtest
            The table `top_links`.
        """
        return Backtest(self.top_links, Comparison("spreadcast", TOP_RULES, "precision", True))

    def score(self, name: str = "auc", **where: str) -> float:
        """Give one figure of `overall`.

        Parameters
        ----------
        name
            Its column.
        **where
            `model`, `split`, `negatives` or `links`. By default it is the model's own, on the
            test part, against random pairs, over all links.

        Returns
        -------
        float
            NaN where there was nothing to score.
        """
        wanted = {"model": MODELS[0], "split": "test", "negatives": "random", "links": "all"}
        rows = self.overall
        if rows.empty:
            return np.nan
        for column, value in (wanted | where).items():
            rows = rows[rows[column] == value]
        return float(rows[name].iloc[0]) if len(rows) else np.nan
