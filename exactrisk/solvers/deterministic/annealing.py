"""Heavy sets of rows without conflicts, by simulated annealing. It proves nothing, but it is quick at any budget."""

from __future__ import annotations

import numpy as np

from exactrisk.data import Array
from exactrisk.proof.graph import Graph
from exactrisk.runtime import Kernel, current, tick

UNIT = 256  # the mean weight, as an integer
SWEEPS = 100  # on images, many short runs beat a few long ones
WORK = 20_000  # rows times runs, for one answer
SHIFT = 97  # each sweep reads the same random numbers, this many places further on
HOTTEST, COLDEST = (0.15, 0.9), 0.08  # temperatures, in mean weights; each run starts somewhere in the range


def _anneal(
    graph: Graph, weights: Array, start: Array, temperatures: Array, noise: Array, chosen: Array, halt: Array
) -> None:
    """A row enters the set, and drives out its neighbours, if that loses less weight than the noise allows."""
    starts, neighbours, linked, dense = graph
    count = len(weights)
    load = np.zeros(count, np.int32)  # the weight of each row's chosen neighbours

    def flip(row: int) -> None:
        chosen[row] = not chosen[row]
        change, line = np.int32(weights[row] if chosen[row] else -weights[row]), linked[starts[row] : starts[row + 1]]
        if dense:
            for other in range(count):
                load[other] += change * np.int32(line[other])
        else:
            for other in neighbours[starts[row] : starts[row + 1]]:
                load[other] += change

    for row in start:
        if not load[row]:
            flip(row)
    for sweep in range(len(temperatures)):
        if halt[0]:
            return
        for row in range(count):
            if chosen[row] or load[row] - weights[row] > temperatures[sweep] * noise[sweep * SHIFT + row]:
                continue
            arc = starts[row]
            while load[row]:
                other = arc - starts[row] if dense else neighbours[arc]
                if chosen[other] and linked[arc]:
                    flip(other)
                arc += 1
            flip(row)


_kernel = Kernel(_anneal)


class Annealer:
    def __init__(self, graph: Graph, weights: Array) -> None:
        self.graph, self.random = graph._replace(values=graph.values < np.inf), np.random.default_rng(0)
        self.weights = np.ceil(UNIT * weights / weights.mean()).clip(1).astype(np.int32)

    def best(self, potentials: Array) -> Array:
        """The heaviest set of several runs, as a mask over the graph's points."""
        runs = (self._run(potentials) for _ in range(max(2, WORK // len(self.weights))))
        return max(runs, key=lambda chosen: self.weights[chosen].sum())

    def _run(self, potentials: Array) -> Array:
        """It starts from a greedy set, which follows the potentials more or less closely."""
        count = len(self.weights)
        start = np.argsort(self.random.random() * self.random.random(count) - potentials)
        temperatures = UNIT * np.geomspace(self.random.uniform(*HOTTEST), COLDEST, SWEEPS)
        chosen, noise = np.zeros(count, bool), self.random.exponential(size=SHIFT * SWEEPS + count)
        _kernel(self.graph, self.weights, start, temperatures, noise, chosen, current().halt, steps=50 * SWEEPS * count)
        tick()
        return chosen
