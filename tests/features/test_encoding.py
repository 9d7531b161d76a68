from dataclasses import replace

import numpy as np
import pytest

from spreadcast import InputError, read_events
from spreadcast.features.links import encoding
from spreadcast.features.links.blocks import BLOCKS
from spreadcast.features.links.encoding import encode
from spreadcast.features.links.rhythm import rhythm
from spreadcast.graphs.keys import pair_keys


def test_a_model_finds_its_columns_by_name(fitted, monkeypatch):
    before = fitted.top_links(20)
    monkeypatch.setattr(encoding, "BLOCKS", BLOCKS[::-1])
    assert fitted.top_links(20).equals(before)


def test_a_column_that_no_block_has_is_named(fitted):
    forecast = fitted.learned.forecast()
    recipe = replace(forecast.scorer.recipe, pair_columns=["moon"])
    with pytest.raises(InputError, match="'moon'"):
        encode(forecast.indexes, pair_keys(np.array([0]), np.array([1])), forecast.as_of, recipe)


def test_rhythm_equals_plain_counts_of_earlier_weeks(make_log):
    time, day = read_events(make_log()).time, 86400
    start = time[0] + 24.5 * day
    age = start - time[time < start]
    weeks = age[age <= 21 * day]
    same_day = np.sum(-weeks % (7 * day) < day)
    expected = np.log((same_day + 0.5) / (len(weeks) / 7 + 0.5))
    assert rhythm(time, np.array([start]), day, 7 * day) == pytest.approx(expected)
