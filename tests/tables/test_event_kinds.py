import io

import numpy as np
import pandas as pd
import pytest
from updating import read_update

from spreadcast import InputError, read_events
from spreadcast.graphs.event_types import is_of_types

LOG = "source,target,time,Type,stars\na,b,1,View,\na,b,1, BUY ,4.5\nb,c,2,,-1\n"


def frame(text=LOG):
    return pd.read_csv(io.StringIO(text))


def test_a_type_needs_no_option_and_a_value_does():
    plain, valued = read_events(frame()), read_events(frame(), value="stars")
    assert plain.types.to_pylist() == ["buy", "view", None] and plain.values is None
    np.testing.assert_array_equal(valued.values, [4.5, np.nan, -1])
    assert read_events(frame(), type="none").types is None


def test_the_order_of_rows_changes_nothing():
    log = pd.DataFrame(
        {"source": "a", "target": "b", "time": 1, "type": list("xyxy"), "n": range(4)}
    )
    first, second = (read_events(rows, value="n").to_frame() for rows in (log, log[::-1]))
    pd.testing.assert_frame_equal(first, second)


def test_columns_that_hold_no_kind_of_event(caplog):
    log = pd.DataFrame({"source": "a", "target": "b", "time": range(200)})
    assert read_events(log.assign(Type="Directed")).types is None
    assert read_events(log.assign(type=range(200))).types is None
    assert "differs in nearly every row" in caplog.text
    with pytest.raises(InputError, match="as an id does"):
        read_events(log.assign(kind=range(200)), type="kind")
    with pytest.raises(InputError, match="already has another role"):
        read_events(log, value="time")
    with pytest.raises(InputError, match="row 2.*is no number"):
        read_events(log[:3].assign(stars=["1", "many", "3"]), value="stars")


def test_an_overlapping_update_tells_events_apart_by_type_and_value():
    old = read_events(frame("source,target,time,type,n\na,b,1,view,1\na,b,2,pay,7\n"), value="n")
    rows = "a,b,1,buy,1\na,b,1,view,1\na,b,2,pay,5\na,b,2,pay,7\n"
    merged = read_update(old, frame("source,target,time,type,n\n" + rows), {}).to_frame()
    assert merged[["type", "value"]].to_numpy().tolist() == [
        ["buy", 1],
        ["view", 1],
        ["pay", 5],
        ["pay", 7],
    ]


def test_an_update_may_not_lose_a_column_unasked():
    old, later = read_events(frame()), frame("source,target,time\nc,d,3\n")
    with pytest.raises(InputError, match="had its type in column 'Type'"):
        read_update(old, later, {})
    assert read_update(old, later, {"type": "none"}).types.null_count == 2


def test_a_link_type_may_hold_commas():
    types = ["Arrest, detain", "Arrest", "Praise"]
    graph = read_events(
        pd.DataFrame({"source": "a", "target": "b", "time": range(3), "type": types})
    )
    assert is_of_types(graph, "praise, Arrest, detain").tolist() == [True, False, True]
    with pytest.raises(InputError, match="'detain' is no type of the log"):
        is_of_types(graph, "detain")
