"""What a time can mean if it stands for a whole day, as midnight and a day's last second do."""

import numpy as np

from medomni.core.timeline.series import HOUR, NO_TIME, Ints

DAY = 24 * HOUR
LAST_SECOND = DAY - 1_000_000  # The time of day that a date stands for.


def day_edge(times: Ints, *, last: bool) -> Ints:
    """The first microsecond, or the last, that each time can mean. A time of day means only itself."""
    clock = times % DAY
    is_whole_day = (times != NO_TIME) & ((clock == 0) | (clock >= LAST_SECOND))
    return times + np.where(is_whole_day, (DAY - 1 if last else 0) - clock, 0)
