"""A source as a cluster would be: no length, and every function and statistic crosses a pickle."""

from functools import reduce

import cloudpickle
import numpy as np


class Partitioned:
    def __init__(self, data, parts):
        self.schema, self.passes = data.schema, 0
        self._blocks = [data.take(rows) for rows in np.array_split(np.arange(len(data)), parts)]

    def reduce(self, statistic, merge):
        self.passes += 1
        statistic, merge = _sent((statistic, merge))
        return reduce(merge, [_sent(statistic(block)) for block in self._blocks])

    def stream(self):
        self.passes += 1
        return iter(self._blocks)

    def __reduce__(self):
        raise AssertionError("The source itself was sent to a worker.")


def _sent(value):
    return cloudpickle.loads(cloudpickle.dumps(value))
