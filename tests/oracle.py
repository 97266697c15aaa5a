"""Brute force for small instances. It imports nothing from the package, and reads a threat by its JSON.

Results are Fractions, except under penalties with no closed form: those are floats, good to about 1e-7.
A float in the input means the decimal that it prints as.
"""

from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cache
from itertools import combinations, pairwise, product

import numpy as np


def number(value):
    return Fraction(str(value))


def maximize(gains, rows, bounds):
    """The largest gains . x with rows x <= bounds and x >= 0, where bounds >= 0. Simplex, by Bland's rule."""
    count = len(rows)
    table = [
        [Fraction(x) for x in (*row, *(i == k for k in range(count)), bound)]
        for i, (row, bound) in enumerate(zip([*rows, [-gain for gain in gains]], [*bounds, 0], strict=True))
    ]
    basis = list(range(len(gains), len(gains) + count))
    while (entering := next((j for j, x in enumerate(table[-1][:-1]) if x < 0), None)) is not None:
        blocking = [i for i in range(count) if table[i][entering] > 0]
        leaving = min(blocking, key=lambda i: (table[i][-1] / table[i][entering], basis[i]))
        _pivot(table, leaving, entering)
        basis[leaving] = entering
    return table[-1][-1]


def _pivot(table, row, column):
    table[row] = [x / table[row][column] for x in table[row]]
    for i, other in enumerate(table):
        if i != row and other[column]:
            table[i] = [x - other[column] * p if p else x for x, p in zip(other, table[row], strict=True)]


def distance(a, b, metric):
    """Squared under l2."""
    if metric == "hamming":
        return sum(x != z for x, z in zip(a, b, strict=True))
    gaps = [abs(x - z) for x, z in zip(a, b, strict=True)]
    return {"l2": sum(gap * gap for gap in gaps), "l1": sum(gaps), "linf": max(gaps)}[metric]


@cache
def _circumcentre(points):
    """The point of their affine hull that is equally far from all; None if they are dependent."""
    edges = [[x - o for x, o in zip(point, points[0], strict=True)] for point in points[1:]]
    table = [[2 * np.dot(a, b) for b in edges] + [np.dot(a, a)] for a in edges]
    for k in range(len(edges)):
        if not table[k][k]:
            return None
        _pivot(table, k, k)
    return [o + sum(row[-1] * edge[j] for row, edge in zip(table, edges, strict=True)) for j, o in enumerate(points[0])]


def _categories(points):
    return product(*map(set, zip(*points, strict=True)))


def radius(points, metric):
    """Of the smallest ball around some points with exact coordinates; squared under l2."""
    points = tuple(map(tuple, points))
    columns = [sorted(set(column)) for column in zip(*points, strict=True)] if metric[0] == "l" else []
    if metric == "linf":
        return max(column[-1] - column[0] for column in columns) / Fraction(2)
    if metric == "l1":  # start at the lowest corner, and walk part of each gap between two values
        start = [distance(point, [column[0] for column in columns], "l1") for point in points]
        gaps = [(j, low, high) for j, column in enumerate(columns) for low, high in pairwise(column)]
        rows = [[1, *(1 if point[j] <= low else -1 for j, low, _ in gaps)] for point in points]
        rows += [[0, *(gap == other for other in gaps)] for gap in gaps]
        bounds = [max(start) - d for d in start] + [high - low for _, low, high in gaps]
        return max(start) - maximize([1] + [0] * len(gaps), rows, bounds)
    parts = (part for size in range(len(points[0]) + 1) for part in combinations(points, size + 1))
    centres = map(_circumcentre, parts) if metric == "l2" else _categories(points)
    return min(max(distance(x, centre, metric) for x in points) for centre in centres if centre)


def _linf_star(points):
    """Start with large radii at the lowest corner; move the centre and shrink the radii."""
    size, width = len(points), len(points[0])
    corner = [min(column) for column in zip(*points, strict=True)]
    large = max(distance(point, corner, "linf") for point in points)
    sides = list(product(range(size), range(width), (1, -1)))
    rows = [[k == i for k in range(size)] + [sign * (k == j) for k in range(width)] for i, j, sign in sides]
    bounds = [large + sign * (points[i][j] - corner[j]) for i, j, sign in sides]
    return size * large - maximize([1] * size + [0] * width, rows, bounds)


def _float_sum(points, metric, power):
    """The least sum of powers of distances, by SciPy."""
    from scipy.optimize import minimize

    x = np.array([[float(a - b) for a, b in zip(point, points[0], strict=True)] for point in points])
    size, width = x.shape
    order = {"l2": 2, "l1": 1, "linf": np.inf}[metric]
    scale = np.linalg.norm(x, order, axis=1).max() or 1.0
    x /= scale

    def total(z):
        return (np.linalg.norm(x - z, order, axis=1) ** power).sum()

    def slope(z):
        return power * np.maximum(np.linalg.norm(x - z, axis=1), 1e-100) ** (power - 2) @ (z - x)

    if metric == "l2":
        found = minimize(total, x.mean(axis=0) + 1e-3, jac=slope, options={"gtol": 1e-10}).x
    else:  # the variables are the centre and one radius a point, which must reach it along every facet
        signs = np.array(list(product((1, -1), repeat=width)))
        facets = signs if metric == "l1" else np.vstack([np.eye(width), -np.eye(width)])
        rows = np.hstack([np.tile(facets, (size, 1)), np.repeat(np.eye(size), len(facets), axis=0)])
        found = minimize(
            lambda v: (np.abs(v[width:]) ** power).sum(),
            np.append(x.mean(axis=0), np.ones(size)),
            jac=lambda v: np.append(np.zeros(width), power * np.abs(v[width:]) ** (power - 1)),
            constraints={"type": "ineq", "fun": lambda v: rows @ v - (x @ facets.T).ravel(), "jac": lambda v: rows},
            options={"ftol": 1e-14, "maxiter": 300},
        ).x[:width]
    return float(min(map(total, [found, *x])) * scale**power)


def _least_sum(points, metric, power):
    if metric == "hamming":
        exponent = int(power) if power.denominator == 1 else float(power)
        return min(sum(distance(x, z, metric) ** exponent for x in points) for z in _categories(points))
    columns = list(zip(*points, strict=True))
    if (metric, power) == ("l2", 2):
        return sum((x - sum(column) / len(column)) ** 2 for column in columns for x in column)
    if (metric, power) == ("l1", 1):
        return sum(min(sum(abs(x - z) for x in column) for z in column) for column in columns)
    if (metric, power) == ("linf", 1):
        return _linf_star(points)
    return _float_sum(points, metric, float(power))


def cones_meet(points, eps):
    """Whether the hull of the unit vectors stays 1 - eps from the origin. Rounding at 60 digits counts as a tie."""
    with localcontext(prec=60):
        sizes = [Fraction(distance(x, [0] * len(x), "l2")) for x in points]
        norms = [Fraction((Decimal(size.numerator) / size.denominator).sqrt()) for size in sizes]
    units = [[(x / norm).limit_denominator(10**55) for x in point] for point, norm in zip(points, norms, strict=True)]
    return radius(units, "l2") <= 1 - (1 - eps) ** 2 + Fraction(1, 10**45)


def box_allows(fields, label, x, z):
    """Whether a row may move to z, under a box whose moves are a list. None is a missing cell."""
    attacked = str(label) in fields.get("attacked", [str(label)])
    for move, own, new in zip(fields["moves"], x, z, strict=True):
        if own == new or (attacked and move == "any"):
            continue
        if not attacked or any(cell is None or isinstance(cell, str) for cell in (own, new)):
            return False
        down, up = (float(end) if "inf" in end else Fraction(end) * Fraction(fields["eps"]) for end in move)
        if not down <= new - own <= up:
            return False
    return True


def _boxes_meet(points, labels, fields):
    """Column by column, try each member's value and the ends of its interval."""
    for j, move in enumerate(fields["moves"]):
        cells = [
            cell if cell is None or isinstance(cell, str) else number(cell) for cell in np.array(points, object)[:, j]
        ]
        ends = [] if move == "any" else [Fraction(end) * Fraction(fields["eps"]) for end in move if "inf" not in end]
        places = cells + [cell + end for cell in cells if isinstance(cell, Fraction) for end in ends]
        column = fields | {"moves": [move]}
        members = list(zip(labels, cells, strict=True))
        if not any(all(box_allows(column, label, [x], [z]) for label, x in members) for z in places):
            return False
    return True


def cost(points, threat, labels=None):
    """c_G of (3.3) for the given points, or None if they cannot meet."""
    fields = threat.to_json()
    points = np.array(points, dtype=object).reshape(len(points), -1).tolist()
    if fields["kind"] == "finite":
        moves = [fields["costs"][str(point[0] if len(point) == 1 else tuple(point))] for point in points]
        common = [z for z in fields["locations"] if all(z in prices for prices in moves)]
        return min((sum(Fraction(prices[z]) for prices in moves) for z in common), default=None)
    if fields["kind"] == "box":
        return Fraction(0) if _boxes_meet(points, labels, fields) else None
    metric = fields["metric"]
    if metric != "hamming":
        points = [[number(x) for x in point] for point in points]
    if metric == "cosine":
        return Fraction(0) if cones_meet(points, Fraction(fields["eps"])) else None
    if fields["kind"] == "penalty":
        return _least_sum(points, metric, Fraction(fields["power"])) / Fraction(fields["tau"])
    limit = Fraction(fields.get("eps_squared") or Fraction(fields["eps"]) ** (2 if metric == "l2" else 1))
    return Fraction(0) if radius(points, metric) <= limit else None


def groups(X, y, threat):
    """Every group that can meet, singletons included: a dict from its sorted rows to its cost."""
    X, y = np.array(X, dtype=object), list(y)
    found = {(row,): Fraction(0) for row in range(len(y))}
    layer = list(found)
    while layer:
        larger = [
            (*group, row)
            for group in layer
            for row in range(group[-1] + 1, len(y))
            if all(y[row] != y[member] for member in group)
            and all(part in found for part in combinations((*group, row), len(group)))
        ]
        costs = {group: cost(X[list(group)], threat, [y[row] for row in group]) for group in larger}
        layer = [group for group in larger if costs[group] is not None]
        found.update((group, costs[group]) for group in layer)
    return found


def masses(weights, count):
    given = [Fraction(1)] * count if weights is None else [number(w) for w in weights]
    return [w / sum(given) for w in given]


def risk(X, y, threat, weights=None):
    """1 minus the value of (3.6). A unit of a group's mass saves |G| - 1 - c_G over leaving it alone."""
    costs = groups(X, y, threat)
    savings = {group: len(group) - 1 - c for group, c in costs.items() if c < len(group) - 1}
    rows = [[row in group for group in savings] for row in range(len(y))]
    value = maximize(list(savings.values()), rows, masses(weights, len(y)))
    return float(value) if any(isinstance(c, float) for c in costs.values()) else value


def deterministic_risk(X, y, threat, weights=None):
    """Under a hard threat: 1 minus the heaviest set of points of which no two can meet."""
    meeting, w = groups(X, y, threat), masses(weights, len(y))
    sets = [()]
    for row in range(len(y)):
        sets += [(*chosen, row) for chosen in sets if all((other, row) not in meeting for other in chosen)]
    return 1 - max(sum(w[row] for row in chosen) for chosen in sets)
