"""A log's default test scores beside the baselines, and whether its top links came true.

Usage: python benchmarks/link_accuracy.py EVENTS=WINDOW...
"""

import sys

from spreadcast import LinkPredictor

if __name__ == "__main__":
    for path, window in (argument.rsplit("=", 1) for argument in sys.argv[1:]):
        result = LinkPredictor(window=window).fit(path).evaluation_
        random = [result.score(model=model) for model in ("spreadcast", "edgebank", "popularity")]
        historical = [
            result.score(model=model, negatives="historical") for model in ("spreadcast", "lift")
        ]
        top = result.top_links.query("k == 1000").set_index("model")
        counts = top.expected.iloc[0], top.happened.iloc[0], top.happened["frequency"]
        print(
            path,
            window,
            *(f"{auc:.3f}" for auc in random + historical),
            *(f"{n:,.0f}" for n in counts),
            sep=" | ",
            flush=True,
        )
