"""The chronological split of every backtest but the link model's, which has its own schedule."""

HELD_OUT_SHARE = 0.2


def first_held_out(count: int) -> int:
    """Of things in order of time, the position from which the last fifth is held out.

    >>> first_held_out(10)
    8
    """
    return int(count * (1 - HELD_OUT_SHARE))
