"""Floats on either side of the shortest move that beats a linear model.

Rounding anywhere acts like a small change of the margin, so each length is found for a margin that is surely too
small, and for one that is surely too large.
"""

from __future__ import annotations

import numpy as np

from exactrisk.certify.audit.attacker import Attacker
from exactrisk.certify.audit.crossing import shortest_moves
from exactrisk.certify.audit.linear import rounding_error
from exactrisk.data import Array
from exactrisk.runtime import tick

FAR = 1e140  # stands for unlimited room: more than tame numbers ever need, and its square is a float


class Enclosure:
    """For rows of one class, whose position among the model's classes is `own`."""

    def __init__(self, attacker: Attacker, label: int, own: int) -> None:
        self.attacker, self.own, self.directions = attacker, own, attacker.model.directions(own)
        self.bounds, self.steps = attacker.bounds.floats(), attacker.steps(label).floats()

    def lengths(self, points: Array) -> tuple[Array, Array]:
        """For each row and rival, a length below which no move ties; for each row, one at which some move wins.

        The second is -1 if the row is lost as it stands.
        """
        (low, high), (down, up), norm = self.bounds, self.steps, self.attacker.norm
        scores, errors = self.attacker.model.scores(points)
        margins = scores[:, [self.own]] - scores
        small, large = margins - errors[:, None], margins + errors[:, None]
        below, above = np.clip([np.minimum(points - low, -down), np.minimum(high - points, up)], 0, FAR)
        deepest = below @ np.maximum(self.directions, 0).T + above @ np.maximum(-self.directions, 0).T

        def unhindered(margins: Array) -> Array:
            """The length if no feature ran out of room on the way, provided that the margin can fall so far."""
            with np.errstate(divide="ignore", invalid="ignore"):
                lengths = margins**norm.exponent / norm.dual.lengths(self.directions) if norm else 0
            return np.where(margins <= 0, -1, np.where(margins <= deepest, lengths, np.inf))

        def hindered(margins: Array, lines: Array, rivals: Array) -> Array:
            assert norm
            directions, wanted = self.directions[rivals], margins[lines, rivals]
            room = np.where(directions > 0, below[lines], above[lines])
            tops, bottoms = shortest_moves(norm, np.abs(directions), room, wanted.clip(0, deepest[lines, rivals]))
            lengths = np.divide(tops, bottoms, out=np.full(len(tops), np.inf), where=bottoms > 0)
            return np.where(wanted <= 0, 0, np.where(wanted <= deepest[lines, rivals], lengths, np.inf))

        near, far = unhindered(small).clip(0), unhindered(large).min(axis=1)
        near[:, self.own] = np.inf
        if norm and self.attacker.bounded:
            # Rivals are taken nearest first, for as long as one could matter.
            waiting, far = near.copy(), np.where(far < 0, far, np.inf)
            while len(lines := np.flatnonzero(self._matters(waiting.min(axis=1), far))):
                tick()
                rivals = waiting[lines].argmin(axis=1)
                far[lines], waiting[lines, rivals] = np.minimum(far[lines], hindered(large, lines, rivals)), np.inf
                undecided = ~self.attacker.surely_affords(far[lines])
                lines, rivals = lines[undecided], rivals[undecided]
                near[lines, rivals] = hindered(small, lines, rivals)
        error = rounding_error(points.shape[1])
        return near * (1 - error), far * (1 + error)

    def _matters(self, near: Array, far: Array) -> Array:
        return (near < np.minimum(far, self.attacker.reach)) & ~self.attacker.surely_affords(far)
