import numpy as np
import pytest

from spreadcast import InputError
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.strays import settle_strays

DAY = 86400
LOG = 1.7e9 + np.sort(np.random.default_rng(0).uniform(0, 60 * DAY, 2000))


def dropped(time, choice="drop", **options):
    how = ReadSettings(stray_dates=choice)
    rows = settle_strays(np.asarray(time), True, how, "row {}".format, **options)
    return np.flatnonzero(rows).tolist()


@pytest.mark.parametrize(
    "days", [[9], [30, 30.1, 30.2, 30.3, 30.4], 30 * np.arange(1, 15), [365] * 99]
)
def test_slips_are_named_and_the_user_decides(days):
    time = np.append(LOG[-1] + DAY * np.array(days), LOG)
    with pytest.raises(InputError, match='row 0: .* after the rest.*stray_dates="keep"'):
        dropped(time, None)
    assert dropped(time) == list(range(len(days)))
    assert dropped(time, "keep") == []


def test_activity_after_a_holiday_and_a_slow_end_are_no_slips():
    assert dropped(np.append(LOG, LOG[:40] + 70 * DAY), None) == []
    assert dropped(np.append(LOG, LOG[-1] + DAY * 2.0 ** np.arange(-2, 6)), None) == []


def test_new_rows_are_judged_against_the_accepted_ones():
    assert dropped(LOG + 425 * DAY, accepted=LOG) == list(range(2000))
    assert dropped([LOG[5], LOG[-1] + 60, LOG[-1] + 30 * DAY], accepted=LOG) == [2]
    kept = np.append(LOG, LOG[-1] + 30 * DAY)
    assert dropped([kept[-1], kept[-1] + 60], accepted=kept) == []


def test_early_rows_are_doubted_only_on_request():
    time = np.append(LOG, [np.nan, 0])
    assert dropped(time) == []
    assert dropped(time, early=True) == [2001]
