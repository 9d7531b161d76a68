import numpy as np
import pyarrow as pa
import pytest

from spreadcast.graphs.event_order import canonical_order


@pytest.mark.parametrize("far", [0.0, 1e15, 1.7e308])
def test_times_that_differ_in_any_bit_are_sorted_and_ties_ignore_the_rows_order(far):
    rng = np.random.default_rng(0)
    time = np.append(rng.integers(200, size=998) / 1e6, [-far, far])
    ends, ids = rng.integers(3, size=(2, 1000)), pa.array(["a", "b", "c"])
    types = pa.chunked_array([rng.choice(["reply", "quote"], 1000)])
    logs = []
    for rows in (np.arange(1000), rng.permutation(1000)):
        order, ordered = canonical_order(
            ends[:, rows], ids, time[rows], types.take(rows), None, map
        )
        assert ordered.tolist() == time[rows][order].tolist() == sorted(time)
        logs.append((ends[:, rows[order]].tolist(), types.take(rows[order]).to_pylist()))
    assert logs[0] == logs[1]
