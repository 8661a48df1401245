"""Tells a few bad records from a partition that has turned unreadable, as after a schema change."""

from collections import deque
from collections.abc import Sequence

WINDOW = 200  # records


class DeadShare:
    """One partition's latest records. Ignored ones say nothing either way, and do not count."""

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._window: deque[bool] = deque([False] * WINDOW, WINDOW)

    def admit(self, outcomes: Sequence[str]) -> int:
        """How many of these may be written. Fewer than all means that the partition must pause.

        The dead records that cross the limit are held back together, as far as they are still here.
        """
        if "dead" not in outcomes:
            self._window.extend([False] * min(WINDOW, len(outcomes) - outcomes.count("ignored")))
            return len(outcomes)
        counted = [index for index, name in enumerate(outcomes) if name != "ignored"]
        dead = sum(self._window)
        for number, index in enumerate(counted):
            is_dead = outcomes[index] == "dead"
            dead += is_dead - self._window[0]
            self._window.append(is_dead)
            if is_dead and dead > self._limit * WINDOW:
                return outcomes.index("dead", counted[max(0, number + 1 - WINDOW)])
        return len(outcomes)
