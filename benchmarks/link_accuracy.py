"""A log's whole lists beside the best simple rules, its AUC, and whether its top links came true.

Usage: python benchmarks/link_accuracy.py EVENTS=WINDOW...
"""

import sys

from spreadcast import LinkPredictor

MODELS = "spreadcast", "edgebank", "popularity"
MARKS = {"beats the rule": " +", "loses to the rule": " −", "too few links to tell": " ?"}

if __name__ == "__main__":
    for path, window in (argument.rsplit("=", 1) for argument in sys.argv[1:]):
        result = LinkPredictor(window=window).fit(path).evaluation_
        lists = [
            f"{row.spreadcast:.3f} / {row.rule_score:.3f}{MARKS.get(row.verdict, '')}"
            for row in result.lists.itertuples()
        ]
        aucs = [
            " / ".join(f"{result.score(negatives=kind, model=model):.3f}" for model in MODELS)
            for kind in ("random", "historical")
        ]
        top = result.top_links.query("k == 1000 and model == 'spreadcast'")
        counts = f"{top.expected.sum():,.0f} / {top.happened.sum():,}"
        print(path, window, *lists, *aucs, counts, sep=" | ", flush=True)
