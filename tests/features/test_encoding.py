from dataclasses import replace

import numpy as np
import pytest

from spreadcast import InputError, read_events
from spreadcast.features.links import encoding
from spreadcast.features.links.block import FeatureBlock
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


@pytest.mark.parametrize(
    ("column", "values", "fault"),
    [
        ("is_self", np.zeros((1, 1)), "Two feature blocks name the column 'is_self'"),
        ("moon", np.zeros((1, 2)), "'faulty' gave the shape"),
        ("moon", np.full((1, 1), np.nan), "'moon' has a value that is not finite"),
    ],
)
def test_a_faulty_block_is_named(fitted, monkeypatch, column, values, fault):
    class Faulty(FeatureBlock):
        name = "faulty"
        pair_columns = (column,)

        def of_pairs(self, query):
            return values

    monkeypatch.setattr(encoding, "BLOCKS", [Faulty, *BLOCKS])
    forecast = fitted.learned.forecast()
    recipe = replace(forecast.scorer.recipe, pair_columns=[column])
    with pytest.raises(ValueError, match=fault):
        encode(forecast.indexes, pair_keys(np.array([0]), np.array([1])), forecast.as_of, recipe)
