"""What the attacker may do. Each threat owns its geometry: who conflicts, and where a group meets."""

from exactrisk.threats.arguments import Data, Labels, Priors, Weights, problem, takes_dataset
from exactrisk.threats.ball import Ball
from exactrisk.threats.base import Conflicts, Costs, Geometry, Witnesses
from exactrisk.threats.box import Box
from exactrisk.threats.finite import FiniteSpace
from exactrisk.threats.groups import Group, Groups, Pairs
from exactrisk.threats.penalty import Penalty
from exactrisk.threats.threat import Threat
from exactrisk.threats.wasserstein import Wasserstein

__all__ = [
    "Ball",
    "Box",
    "Conflicts",
    "Costs",
    "Data",
    "FiniteSpace",
    "Geometry",
    "Group",
    "Groups",
    "Labels",
    "Pairs",
    "Penalty",
    "Priors",
    "Threat",
    "Wasserstein",
    "Weights",
    "Witnesses",
    "problem",
    "takes_dataset",
]
