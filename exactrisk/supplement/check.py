"""A plain checker for exactrisk's certificates. Run `python check.py [FOLDER]`; it needs only NumPy.

It reads certificate.json and data.json, and exits with 0 if the stated bounds on the optimal adversarial
risk follow, and otherwise with 1. It shares no code with exactrisk, and computes with integers and fractions only.

Row i has a point x_i, a label and a weight w_i. A *group* is a set of rows with distinct labels, and its
cost c_G is the least that the attacker pays to move all its members to one point.

Lower bound. The attack moves mass m_G of each member of G to that point. There a classifier's probabilities
for their labels add up to 1 at most, so the risk is at least 1 - sum of m_G (1 + c_G).

Upper bound. Let the potentials g_i add up to at most 1 + c_G in every group. At a point z, give each class the
largest g_i - c(x_i, z) of its rows, or 0. That adds up to 1 at most, and its risk is at most 1 - sum of w_i g_i.
"""

import json
import re
import sys
from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from itertools import combinations, product
from math import ceil, floor, gcd, isqrt, lcm, prod
from pathlib import Path
from typing import Any

import numpy as np

Group = tuple[int, ...]
Json = dict[str, Any]
DAMAGE = OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError
METRICS = "l2", "linf", "l1", "hamming", "cosine"
CLOSED_FORMS = {("l2", 2), ("l1", 1), ("linf", 1), *(("hamming", power) for power in range(1, 101))}


class Flaw(Exception):
    """The stated bounds do not follow."""


def require(condition: Any, flaw: str) -> None:
    if not condition:
        raise Flaw(flaw)


def number(text: Any, least: int | None = None) -> Fraction:
    spelt = type(text) in (str, int) and re.fullmatch(r"[-+\d./ ]+([eE][-+]?\d{1,4})?", str(text), re.ASCII)
    require(spelt, f"{text!r:.60} is not a number")
    value = Fraction(re.sub(" */ *", "/", str(text)))
    require(least is None or value >= least, f"{value} is below {least}")
    return value


class Data:
    """Each cell of `points` is a whole multiple of `unit`, or else a text or null, which is only equal or not."""

    def __init__(self, fields: Json) -> None:
        self.cells, self.labels, self.columns = fields["points"], fields["labels"], fields["columns"]
        self.unit, self.text_columns = number(fields["unit"], 0), fields["text_columns"]
        given = [number(weight, 0) for weight in fields["weights"]]
        require(self.unit and len(self.cells) == len(self.labels) == len(given), "data.json is damaged")
        total, codes = sum(given), dict[Any, int]()
        self.weights = [weight / total for weight in given]
        self.missing = np.array([[cell is None for cell in row] for row in self.cells])
        self.numeric = all(type(cell) is int for row in self.cells for cell in row)
        coded = [[x if type(x) is int else codes.setdefault(x, len(codes)) for x in row] for row in self.cells]
        self.exact = np.array(coded, dtype=object)  # Python's integers, which cannot overflow
        self.span = 2 * abs(self.exact).max() + 1  # no two cells differ by this much
        self.points = self.exact.astype(np.int64) if self.exact.shape[1] * self.span**2 < 2**62 else self.exact
        # Twins have one point and one label, so they can be swapped anywhere. The first stands for all.
        first: dict[Any, int] = {}
        self.twins = [first.setdefault((self.labels[i], *row), i) for i, row in enumerate(self.cells)]

    def rows(self, listed: Any) -> Group:
        exist = type(listed) is list and listed and all(type(i) is int and 0 <= i < len(self.cells) for i in listed)
        require(exist, f"{listed!r:.60} are not rows of the data")
        return tuple(listed)


def length(metric: str, vectors: Any) -> Any:
    """Of each vector along the last axis. Under l2 it is the squared length."""
    if metric == "linf":
        return abs(vectors).max(axis=-1)
    return (vectors * vectors if metric == "l2" else abs(vectors) if metric == "l1" else vectors != 0).sum(axis=-1)


def at_most(integers: Any, limit: Fraction) -> Any:
    return integers <= (floor(limit) if integers.dtype == object else min(floor(limit), 2**62))


def dot(a: Iterable[Any], b: Iterable[Any]) -> Any:
    return sum(x * y for x, y in zip(a, b, strict=True))


def smallest_ball(table: Any) -> tuple[Fraction, list[Fraction]]:
    """From some points' squared distances D: the squared radius, and the points' shares l in the centre.

    Point j is at the squared distance (D l)_j - l'D l / 2 from it. This is Welzl's recursion.
    """

    @cache
    def ball(count: int, boundary: Group) -> tuple[Fraction, list[Fraction]]:
        """The smallest that holds the first `count` points, and has those of `boundary` on its surface."""
        if not count:
            return sphere(table, boundary)
        radius, shares = ball(count - 1, boundary)
        inside = any(shares) and dot(table[count - 1], shares) - radius <= radius
        return (radius, shares) if inside else ball(count - 1, (*boundary, count - 1))

    return ball(len(table), ())


def sphere(table: Any, boundary: Group) -> tuple[Fraction, list[Fraction]]:
    """The smallest through these affinely independent points, by Gaussian elimination."""
    shares = [Fraction(0)] * len(table)
    if not boundary:
        return Fraction(0), shares
    base, (first, *others) = table[boundary[0]], boundary
    system = [[*(Fraction(base[i] + base[j] - table[i][j]) for j in others), Fraction(base[i])] for i in others]
    for k in range(len(others)):
        pivot = [entry / system[k][k] for entry in system[k]]
        system = [[a - row[k] * b for a, b in zip(row, pivot, strict=True)] for row in system]
        system[k] = pivot
    for i, row in zip(others, system, strict=True):
        shares[i] = row[-1]
    shares[first] = 1 - sum(shares, Fraction(0))
    return dot(base, shares) / 2, shares


def hamming_distances(points: Any, radius: int) -> set[Group]:
    """The points' distances to every location that copies each column from one of them, up to a radius."""
    reached = {(0,) * len(points)}
    for column in points.T.tolist():
        steps = {tuple(int(cell != choice) for cell in column) for choice in column}
        longer = (tuple(map(sum, zip(old, step, strict=True))) for old in reached for step in steps)
        reached = {distances for distances in longer if max(distances) <= radius}
    return reached


class Threat:
    """By default every move is free or impossible, and a group meets if each two of its members do."""

    def near(self, row: int, others: Any, cost: Fraction) -> Any:
        """Which of the other rows can meet this one at no more than this cost."""
        raise NotImplementedError

    def meets(self, group: Group) -> bool | None:
        """For three or more rows of which each two meet: whether all do, or None if that is not known."""
        return True

    def cost_floor(self, group: Group) -> Any:
        """At most the cost of a group whose pairs are all near. Its size stands in for infinity."""
        return len(group) if len(group) > 2 and self.meets(group) is False else 0

    def cost_ceiling(self, group: Group, point: Any) -> Any:
        pairs = all(self.near(row, list(group[:k]), Fraction(0)).all() for k, row in enumerate(group))
        require(pairs and (len(group) < 3 or self.meets(group)), f"the rows {list(group)} are not shown to meet")
        return 0


class Ball(Threat):
    def __init__(self, data: Data, fields: Json, witnesses: list[Json]) -> None:
        self.data, self.metric = data, fields["metric"]
        name = "eps_squared" if self.metric == "l2" and "eps" not in fields else "eps"
        require(("eps" in fields) != ("eps_squared" in fields), "a ball has either eps or eps_squared")
        eps = number(fields[name], 0)
        # The longest move, as `length` counts it in the data's unit.
        squared = (eps if name == "eps_squared" else eps**2) / data.unit**2
        self.reach = {"l2": squared, "hamming": Fraction(floor(eps))}.get(self.metric, eps / data.unit)
        self.separators = {data.rows(one["rows"]): one["values"] for one in witnesses}

    def near(self, row: int, others: Any, cost: Fraction) -> Any:
        distances = length(self.metric, self.data.points[others] - self.data.points[row])
        return at_most(distances, self.reach * (4 if self.metric == "l2" else 2))

    def meets(self, group: Group) -> bool | None:
        points = self.data.points[list(group)]
        if self.metric == "hamming":
            return bool(hamming_distances(points, floor(self.reach)))
        if self.metric == "l2":
            table, size = length("l2", points[:, None] - points).tolist(), len(group)
            total = sum(map(sum, table))
            if total > 2 * size**2 * self.reach:  # too far even on average, even from their mean
                return False
            mean_serves = 2 * size * max(map(sum, table)) - total <= 2 * size**2 * self.reach
            return mean_serves or smallest_ball(table)[0] <= self.reach
        if self.metric == "linf" or len(group) == 3 or points.shape[1] <= 2:  # there l1 behaves like linf
            return True
        parts = (part for size in range(len(group), 2, -1) for part in combinations(sorted(group), size))
        return False if any(self.separated(part) for part in parts) else None

    def separated(self, part: Group) -> bool:
        """Under l1: whether, with equal or listed weights, the mean distance exceeds eps from every point."""
        points = self.data.exact[list(part)]
        gaps = abs(points[:, None] - points)  # in each column, the best place is at one of the cells
        listed = [[number(share, 0) for share in self.separators[part]]] if part in self.separators else []
        tried: list[Any] = [[1] * len(part), *listed]
        return any(dot(shares, gaps).min(axis=0).sum() > self.reach * sum(shares) for shares in tried)

    def cost_ceiling(self, group: Group, point: Any) -> Any:
        if self.metric != "l1" or len(group) <= 3 or self.data.points.shape[1] <= 2:
            return super().cost_ceiling(group, point)
        require(point and len(point) == self.data.points.shape[1], f"the rows {list(group)} need a meeting point")
        moves = self.data.exact[list(group)] - np.array([number(x) / self.data.unit for x in point])
        require(max(length("l1", moves)) <= self.reach, f"the rows {list(group)} do not reach their meeting point")
        return 0


class Cosine(Threat):
    """A point may turn to any direction at a cosine of t = 1 - eps or more."""

    def __init__(self, data: Data, fields: Json) -> None:
        self.data, self.t, self.squares = data, 1 - number(fields["eps"], 0), length("l2", data.exact)
        require(self.t > 0 and self.squares.all(), "a cosine ball needs eps < 1, and no zero vector")

    def near(self, row: int, others: Any, cost: Fraction) -> Any:
        """Their cosine must reach 2 t^2 - 1. Each side is squared and keeps its sign."""
        products, least = (self.data.points[others] @ self.data.points[row]).astype(object), 2 * self.t**2 - 1
        needed = least.numerator * abs(least.numerator) * self.squares[row] * self.squares[others]
        return products * abs(products) * least.denominator**2 >= needed

    def meets(self, group: Group) -> bool | None:
        """They meet exactly if the hull of their unit vectors stays at least t from the origin.

        The vectors u are scaled to the length 1 / |x_r| of a member r, or a hair more where that is irrational.
        The centre z of their smallest ball lies in their hull. It is either a meeting point or too short.
        """
        points, squares = self.data.exact[list(group)], self.squares[list(group)]
        products = points @ points.T
        for square in squares:
            roots = [isqrt(square * other * 4**100) for other in squares]
            scales = np.array([prod(roots) // root for root in roots], dtype=object)  # u is x times this, over `unit`
            gram, unit = products * scales * scales[:, None], Fraction(prod(roots), 2**100)
            if gram.sum() * square < (self.t * unit * len(group)) ** 2:  # even their mean is too short
                return False
            shares = smallest_ball((gram.diagonal() + gram.diagonal()[:, None] - 2 * gram).tolist())[1]
            z_squared, with_z = shares @ gram @ shares, products @ (scales * shares)
            if z_squared * square < (self.t * unit) ** 2:
                return False
            if (with_z * abs(with_z) >= self.t**2 * z_squared * squares).all():
                return True
        return None


class Box(Threat):
    """Each feature of an attacked row moves within its own range. Boxes meet if each two do (Helly)."""

    def __init__(self, data: Data, fields: Json) -> None:
        self.data, eps, moves = data, number(fields.get("eps", 1), 0), fields["moves"]
        classes, width = set(data.labels), len(data.columns)
        spelt = {label.removesuffix(".0"): label for label in classes}  # 3 and 3.0 name one class
        attacked = {k if k in classes else spelt[k.removesuffix(".0")] for k in fields.get("attacked", classes)}
        self.attacked = np.array([label in attacked for label in data.labels], dtype=int)
        if isinstance(moves, dict):
            named = {data.columns.index(k) if k in data.columns else int(k): v for k, v in moves.items() if k != "*"}
            require(len(named) == len(moves) - ("*" in moves) and set(named) <= set(range(width)), "unknown columns")
            rest = [[0, 0] if j in data.text_columns else moves.get("*", [0, 0]) for j in range(width)]
            moves = [named.get(j, rest[j]) for j in range(width)]
        require(len(moves) == width, "the box needs one move a feature")
        moves = [["-inf", "inf"] if move == "any" else move for move in moves]
        self.free = np.array([move == ["-inf", "inf"] for move in moves])
        down = np.array([-data.span if low == "-inf" else number(low) * eps / data.unit for low, _ in moves], object)
        up = np.array([data.span if high == "inf" else number(high) * eps / data.unit for _, high in moves], object)
        require(max(down) <= 0 <= min(up), "each range of moves must hold 0")
        require(all(self.free[j] or up[j] == down[j] for j in data.text_columns), "text is either fixed or free")
        # How far a second row may lie above a first, by whether the first and the second are attacked.
        room = [[[min(floor(x), data.span) for x in a * up - b * down] for b in (0, 1)] for a in (0, 1)]
        self.room = np.array(room, dtype=data.points.dtype)

    def near(self, row: int, others: Any, cost: Fraction) -> Any:
        gaps, a, b = self.data.points[others] - self.data.points[row], self.attacked[row], self.attacked[others]
        within = (gaps <= self.room[a, b]) & (-gaps <= self.room[b, a])
        same_kind = self.data.missing[others] == self.data.missing[row]  # a missing cell is a value of its own
        return ((within & same_kind) | (self.free & (a + b > 0)[:, None])).all(axis=1)


class Penalty(Threat):
    """A move of length d costs `price` times d^power."""

    def __init__(self, data: Data, metric: str, power: int, price: Fraction) -> None:
        self.data, self.metric, self.power = data, metric, power
        self.price = price if metric == "hamming" else price * data.unit**power

    def near(self, row: int, others: Any, cost: Fraction) -> Any:
        """Two rows pay at least for going half way each."""
        distances = length(self.metric, self.data.points[others] - self.data.points[row])
        raised = distances.astype(object) ** self.power if self.metric == "hamming" else distances
        return at_most(raised, cost * 2 ** (self.power - 1) / self.price)

    def cost_floor(self, group: Group) -> Any:
        points, size = self.data.points[list(group)], len(group)
        if self.metric == "hamming":
            reached = hamming_distances(points, points.shape[1])
            return self.price * min(sum(d**self.power for d in distances) for distances in reached)
        if self.metric == "l1":  # they meet at the median of each column
            return self.price * sum(length("l1", points - np.sort(points, axis=0)[size // 2]).tolist())
        table = length(self.metric, points[:, None] - points).tolist()
        if self.metric == "l2":  # they meet at their mean
            return self.price * sum(map(sum, table)) / (2 * size)
        # Under linf, moves r_i serve if r_i + r_j >= d_ij. By duality the least sum is half the heaviest assignment.
        heaviest = [0]  # for each set of members, as bits: of an assignment to as many first members
        for used in range(1, 1 << size):
            line = table[used.bit_count() - 1]
            heaviest.append(max(heaviest[used ^ 1 << j] + line[j] for j in range(size) if used >> j & 1))
        return self.price * heaviest[-1] / 2

    def cost_ceiling(self, group: Group, point: Any) -> Any:
        return self.cost_floor(group)

    def check_by_size(self, rows: list[int], g: dict[int, Fraction]) -> None:
        """Under l2, k rows are violated if their pairs' gains k (g_i + g_j) - (k - 1) price D_ij - 2 exceed 0 in sum.

        A set with a positive sum keeps one without its member of least gain. So it can be built in reverse, each
        new member gaining the least. Gains are rounded up to a grid, and what is found is then tested exactly.
        """
        points, labels = self.data.points[rows], np.unique(self.data.labels, return_inverse=True)[1][rows]
        high, rate, seen = np.array([ceil(g[i] * 2**30) for i in rows]), self.price * 2**30, set()

        @cache
        def costs(i: int) -> Any:
            exact = length("l2", points - points[i]).astype(object) * rate.numerator // rate.denominator
            return np.minimum(exact, 2**36).astype(np.int64)

        def grow(k: int, group: list[int], total: int, gains: Any) -> None:
            """`gains` holds each row's with all members but the newest, and `total` is the sum within the group."""
            new = k * (high + high[group[-1]]) - (k - 1) * costs(group[-1]) - 2**31
            new[group[-1]] = 0
            gains, members = gains + new, tuple(sorted(rows[i] for i in group))
            if (k, members) not in seen and gains[group[-1]] == min(gains[group]):
                seen.add((k, members))
                require(sum(g[i] for i in members) <= 1 + self.cost_floor(members), f"rows {members} are violated")
                for i in np.flatnonzero((total + gains > 0) & (labels != labels[group, None]).all(axis=0)):
                    if len(group) < k:
                        grow(k, [*group, int(i)], total + gains[i], gains)

        for k, i in product(range(2, len(set(labels)) + 1), range(len(rows))):
            grow(k, [i], 0, 0)


def describe(fields: Json) -> str:
    """The threat in words, if this checker knows it."""
    kind, metric = fields["kind"], fields.get("metric")
    require(kind in ("ball", "box", "penalty", "wasserstein"), f"the plain checker does not cover the {kind} threat")
    words = f"{kind} ({', '.join(f'{key} = {value}' for key, value in fields.items() if key != 'kind')})"
    known = metric in METRICS if kind == "ball" else kind == "box" or (metric, number(fields["power"])) in CLOSED_FORMS
    require(known, f"the plain checker does not cover the {words}")
    return words


def read_threat(fields: Json, data: Data, witnesses: list[Json]) -> Threat:
    """For a Wasserstein ball, the penalty with the price 1."""
    if fields["kind"] == "box":
        return Box(data, fields)
    require(data.numeric or fields["metric"] == "hamming", "this threat needs numbers")
    if fields["kind"] == "ball":
        return Cosine(data, fields) if fields["metric"] == "cosine" else Ball(data, fields, witnesses)
    price = 1 / number(fields["tau"], 0) if fields["kind"] == "penalty" else Fraction(1)
    return Penalty(data, fields["metric"], int(number(fields["power"])), price)


def check_attack(data: Data, threat: Threat, entries: list[Json]) -> tuple[Fraction, Fraction]:
    """The error that the attack forces, and what it costs. No entries at all force nothing."""
    used, accuracy, cost = [Fraction(0)] * len(data.weights), Fraction(0), Fraction(0)
    points = {tuple(sorted(data.rows(entry["rows"]))): entry["point"] for entry in entries if "point" in entry}
    for entry in entries:
        group, mass = tuple(sorted(data.rows(entry["rows"]))), number(entry["mass"], 0)
        if mass:
            require(len({data.labels[i] for i in group}) == len(group), f"the rows {list(group)} repeat a label")
            accuracy, cost = accuracy + mass, cost + mass * threat.cost_ceiling(group, points.get(group))
            for i in group:
                used[i] += mass
    require(not entries or used == data.weights, "the masses of some row do not add up to its weight")
    return (1 - accuracy if entries else Fraction(0)), cost


def check_potentials(data: Data, threat: Any, potentials: list[Fraction]) -> None:
    """Refuse if the potentials of any group exceed 1 plus its cost. Without a threat, every move is free.

    A group costs at least as much as two parts that it is cut into. So in a smallest violated group
    each part's potentials exceed its cost, and a further member adds no more than its potential.
    """
    g: dict[int, Fraction] = {}
    for twin, potential in zip(data.twins, potentials, strict=True):
        g[twin] = max(g.get(twin, potential), potential)
    order = sorted((i for i in g if g[i] > 0), key=lambda i: (-g[i], i))
    if sum({data.labels[i]: g[i] for i in reversed(order)}.values()) <= 1:
        return
    require(threat and g[order[0]] <= 1, "the classes' highest potentials are too high")
    if isinstance(threat, Penalty) and threat.metric == "l2":
        return threat.check_by_size(order, g)
    later, rows, labels = {}, np.array(order), np.array([data.labels[i] for i in order])
    for k, i in enumerate(order):
        rivals = rows[k:][labels[k:] != labels[k]]
        later[i] = set(rivals[threat.near(i, rivals, 2 * g[i])].tolist())

    def search(group: Group, candidates: list[int]) -> None:
        """Try the group, and each way to extend it by candidates, whose potentials fall."""
        surplus = sum(g[i] for i in group) - threat.cost_floor(group)
        require(surplus <= 1, f"the potentials of rows {sorted(group)} exceed 1 plus their cost")
        best: dict[str, Fraction] = {}  # of each class, among the candidates from this one on
        for k in reversed(range(len(candidates) if surplus > 0 else 0)):
            new = candidates[k]
            best[data.labels[new]] = g[new]
            if surplus + sum(best.values()) > 1:
                search((*group, new), [i for i in candidates[k + 1 :] if i in later[new]])

    for i in order:
        search((i,), sorted(later[i], key=lambda j: (-g[j], j)))


def check_tree(data: Data, threat: Threat, nodes: list[Json]) -> Fraction:
    """A bound on the weight of any set of rows of which no two conflict, that is, differ in label and can meet.

    A deterministic classifier resists every attack only on such a set. Each node of the tree comes before its two
    subtrees, and bounds the sets within some open rows.
    """
    weights, stream = [Fraction(0)] * len(data.weights), iter(nodes)
    for twin, weight in zip(data.twins, data.weights, strict=True):
        weights[twin] += weight

    def conflicting(row: int, others: Iterable[int]) -> set[int]:
        rivals = np.array([i for i in others if data.labels[i] != data.labels[row]], dtype=int)
        return set(rivals[threat.near(row, rivals, Fraction(0))].tolist())

    def bound(rows: set[int]) -> Fraction:
        node = next(stream, {})
        require(node, "a branch of the tree is missing")
        if "branch" in node:  # a set leaves out this row, or else the rows that conflict with it
            (row,) = data.rows([node["branch"]])
            return max(bound(rows - {row}), weights[row] + bound(rows - {row} - conflicting(row, rows)))
        if "split" in node:
            return bound(rows & set(node["split"])) + bound(rows - set(node["split"]))
        # A set holds one row of a clique at most, and half of a cycle. What those leave uncovered counts in full.
        total, bare = Fraction(0), {i: weights[i] for i in rows}
        for kind in ("cliques", "cycles"):
            for entry in node.get(kind, []):
                members, mass = data.rows(entry["rows"]), number(entry["mass"], 0)
                total += mass * (1 if kind == "cliques" else len(members) // 2)
                for k, row in enumerate(members):
                    partners = set(members[:k] if kind == "cliques" else [members[k - 1]])
                    require(conflicting(row, partners) == partners, f"the rows {list(members)[:20]} do not conflict")
                    bare[row] = bare.get(row, Fraction(0)) - mass
        total += sum(max(weight, Fraction(0)) for weight in bare.values())
        step = Fraction(gcd(*(weights[i].numerator for i in rows)), lcm(*(weights[i].denominator for i in rows)))
        return total // step * step if step else step  # every set weighs a multiple of this

    sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + len(nodes)))
    heaviest = bound(set(range(len(weights))))
    require(next(stream, None) is None, "the tree has nodes left over")
    return heaviest


def check(certificate: Json, data: Data) -> str:
    """What the certificate proves, in words. Raises `Flaw` unless it does."""
    require(certificate["format"] in (1, 2), "this checker reads formats 1 and 2")
    words = describe(certificate["threat"])
    threat: Any = read_threat(certificate["threat"], data, certificate.get("witnesses", []))
    lower, upper = number(certificate["lower"]), number(certificate["upper"])
    potentials = [number(value) for value in certificate["potentials"]]
    require(len(potentials) == len(data.weights), "there must be one potential a row")
    error, cost = check_attack(data, threat, certificate["groups"])
    least, most, subject = error - cost, 1 - dot(data.weights, potentials), "optimal risk"
    if certificate.get("deterministic", False):
        # The rows with g = 1 have no conflict, so each one's label can be predicted wherever it can go.
        require(not isinstance(threat, Penalty), "a deterministic claim needs moves that are free or impossible")
        require(all(g.denominator == 1 for g in potentials), "a deterministic classifier has whole potentials")
        subject = "optimal deterministic risk"
        if lower > least and certificate.get("tree"):
            least = 1 - check_tree(data, threat, certificate["tree"])
    if isinstance(threat, Penalty) and certificate["threat"]["kind"] == "wasserstein":
        # The attack is free within the allowance. Charging s for each unit of cost takes at most s * allowance off.
        fields, s = certificate["threat"], number(certificate["multiplier"], 0)
        require(("radius" in fields) != ("mean_cost" in fields), "the ball has either a radius or a mean_cost")
        allowance = number(fields["radius"], 0) ** threat.power if "radius" in fields else number(fields["mean_cost"])
        require(cost <= allowance, f"the attack's mean cost is {cost}, and only {allowance} is allowed")
        least, most = error, most + s * allowance
        threat = Penalty(data, threat.metric, threat.power, s) if s else None
    require(lower <= least, f"the lower bound {lower} does not follow; {least} does")
    require(upper >= most, f"the upper bound {upper} does not follow; the potentials give {most}")
    check_potentials(data, threat, potentials)
    return f"{subject} = {lower}; {words}" if lower == upper else f"{lower} <= {subject} <= {upper}; {words}"


def main(folder: Path) -> int:
    sys.set_int_max_str_digits(0)
    try:
        paths = folder / "certificate.json", folder / "data.json"
        certificate, fields = (json.loads(path.read_bytes(), parse_float=str) for path in paths)
        data = Data(fields)
        about = [f"  {heading}: {text}" for heading, text in fields["about"].items()]
        lines, status = [f"valid: {check(certificate, data)}", "on the rows of data.json, which says:", *about], 0
    except (Flaw, *DAMAGE) as error:
        lines, status = [f"refused: {error if isinstance(error, Flaw) else f'a missing or damaged file: {error!r}'}"], 1
    for line in lines:
        print(line.encode("unicode_escape").decode())  # text from a file must not steer the terminal
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent))
