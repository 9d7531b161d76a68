"""A user's scores beside the model's, in a table and in words."""

import pandas as pd

from spreadcast.models.links.evaluation import TIES, TOO_FEW
from spreadcast.models.links.paired import BETTER, WORSE
from spreadcast.reports.result import Result, show_table

_PHRASES = {
    BETTER: "is better than spreadcast",
    WORSE: "is worse than spreadcast",
    TIES: "cannot be told from spreadcast",
    TOO_FEW: "has too few links to be judged",
}
_SHOWN = ["model", "negatives", "metric", "score", "spreadcast", "difference", "lower", "upper"]
_METHOD = (
    "The difference is your score minus spreadcast's, on the same test pairs. Each 90% interval "
    "resamples the sources."
)


def comparison_result(table: pd.DataFrame) -> Result:
    sentences = []
    for (model, kind), rows in table.groupby(["model", "negatives"], sort=False):
        findings = [
            f"{_PHRASES[verdict]} by {' and '.join(metrics)}"
            for verdict, metrics in rows.groupby("verdict", sort=False).metric
        ]
        sentences.append(f"Against {kind} negatives, {model!r} {', and '.join(findings)}.")
    text = "\n\n".join(["\n".join(sentences), show_table(table[_SHOWN], len(table)), _METHOD])
    return Result(text, {"comparison": table}, table)
