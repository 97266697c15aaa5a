"""What the attacker may do. Each threat owns its geometry: who conflicts, and where a group meets."""

from exactrisk.threats.ball import Ball
from exactrisk.threats.base import Geometry
from exactrisk.threats.box import Box
from exactrisk.threats.finite import FiniteSpace
from exactrisk.threats.penalty import Penalty
from exactrisk.threats.threat import THREATS, Threat, read_threat
from exactrisk.threats.wasserstein import Wasserstein

__all__ = ["THREATS", "Ball", "Box", "FiniteSpace", "Geometry", "Penalty", "Threat", "Wasserstein", "read_threat"]
