"""The conflict graph as a NetworkX object."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from exactrisk.runtime import interruptible, reserve
from exactrisk.threats import Data, Geometry, Groups, Labels, Priors, Threat, Weights, problem, takes_dataset
from exactrisk.witnesses.finder import Finder

if TYPE_CHECKING:
    import networkx

BYTES_PER_EDGE = 600


@takes_dataset
def conflict_graph(
    X: Data, y: Labels = None, threat: Threat | None = None, *, weights: Weights = None, priors: Priors = None
) -> networkx.Graph:
    """A `networkx.Graph` on the rows, each with its `label` and `weight`. An edge joins two that can meet.

    An edge's `cost` is c_G of the pair. Under a penalty, pairs that cost 2 or more matter to no group, and
    have no edge.
    """
    data, threat = problem(X, y, threat, weights, priors)
    return interruptible(lambda: graph_of(threat.on(data)))


def graph_of(geometry: Geometry) -> networkx.Graph:
    import networkx

    data = geometry.data
    if geometry.threat.allowance is not None:
        raise geometry.threat.refusal("the conflict graph", "under it any two rows can meet")
    first, second, _ = geometry.conflicts(np.arange(len(data))).pairs
    reserve(BYTES_PER_EDGE * len(first), f"a graph of {len(first):,} edges", "Lower the budget or use fewer rows.")
    graph = networkx.Graph(threat=geometry.threat.describe())
    for row, (label, weight) in enumerate(zip(data.y.tolist(), data.weights, strict=True)):
        graph.add_node(row, label=label, weight=weight)
    pairs = Groups.columns(first, second).sorted()
    if geometry.hard:
        graph.add_edges_from(pairs, cost=Fraction(0))
    else:
        costs, finite = geometry.ceilings(pairs, Finder(geometry))
        kept = finite & (costs.numerators < 2 * costs.denominator)
        edges = zip(pairs.take(kept), costs.take(kept), strict=True)
        graph.add_edges_from((*pair, {"cost": cost}) for pair, cost in edges)
    return graph
