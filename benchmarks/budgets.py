"""What the budgets for examples and for walks cost in accuracy, on a generated log or a file.

Usage: python benchmarks/budgets.py EVENTS_OR_FILE
"""

import sys
import time
from dataclasses import replace

from synthetic import generate_log

from spreadcast import read_events
from spreadcast.features.links.indexes import Indexer
from spreadcast.features.node2vec import checkpoints
from spreadcast.graphs.schedule import make_schedule
from spreadcast.models.links.fitting import fit_scorer
from spreadcast.models.links.judging import measure_scores, score_test_pairs, with_decisions
from spreadcast.models.links.settings import LinkSettings

EXAMPLES_AND_WALKS = (0.25, 1), (1, 1), (4, 1), (1, 10)  # as multiples of the default budgets

if __name__ == "__main__":
    given = sys.argv[1]
    graph = read_events(
        generate_log(int(float(given))).to_pandas() if given[0].isdigit() else given
    )
    settings, steps, features = LinkSettings(), checkpoints.STEP_BUDGET, {}
    schedule = make_schedule(graph, settings)
    budget = settings.example_budget(graph.events_before(schedule.train_end))
    for examples, walks in EXAMPLES_AND_WALKS:
        if walks not in features:
            began, checkpoints.STEP_BUDGET = time.perf_counter(), walks * steps
            vectors = checkpoints.Checkpoints.fit(graph, schedule, settings, schedule.end)
            walking = time.perf_counter() - began
            features = {walks: Indexer(graph).indexes(schedule, settings, vectors)}
        began, chosen = time.perf_counter(), replace(settings, examples=int(examples * budget))
        scorer, _ = fit_scorer(features[walks], chosen, *schedule.part("validation"))
        training = time.perf_counter() - began
        test = score_test_pairs(scorer, *schedule.part("test"), features[walks], 0)
        scores = measure_scores(
            with_decisions(test, test).query("negatives == 'random'"), "spreadcast"
        )
        print(
            f"| {chosen.examples:,} | {walks * steps:,} | {walking + training:.0f} s | "
            f"{scores['auc']:.4f} | {scores['mrr']:.4f} |",
            flush=True,
        )
