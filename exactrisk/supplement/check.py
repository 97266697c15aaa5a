"""A plain checker for exactrisk's certificates. Run `python check.py [FOLDER]`; it needs only NumPy.

It reads certificate.json and data.json, and exits with 0 if the stated bounds on the optimal adversarial
risk follow, and otherwise with 1. It shares no code with exactrisk, and computes with integers and fractions only.

Row i has a point x_i, a label and a weight w_i. A *group* is a set of rows with distinct labels, and its
cost c_G is the least that the attacker pays to move all its members to one point.

Lower bound. The attack moves mass m_G of each member of G to that point. There a classifier's probabilities
for their labels add up to 1 at most, so the risk is at least 1 - sum of m_G (1 + c_G).

Upper bound. Let the potentials g_i add up to at most 1 + c_G in every group. At a point z, give each class the
largest g_i - c(x_i, z) of its rows, or 0. That adds up to 1 at most, and its risk is at most 1 - sum of w_i g_i.

Where a cost is not known exactly, the lower bound uses a *ceiling* on it, and the upper bound a *floor*.
Start reading at `check`, near the end. Of the threats, only the class that the certificate names is used.
"""

import json
import re
import sys
from fractions import Fraction
from functools import cache, lru_cache
from itertools import combinations, compress, repeat, starmap
from math import floor, gcd, isqrt, lcm, prod
from operator import add, mul
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

Group = list[int]
Json = dict[str, Any]
Verdict = bool | None  # None is undecided
Exact = Any  # an integer or a Fraction
Array = Any  # of those, in a list or a NumPy array

DAMAGE = OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError
DUALS: Json = {"l2": "l2", "l1": "linf", "linf": "l1", "hamming": None}  # the metrics, with their dual norms
FINE = 2**64  # a grid has this many steps to the unit, or more


class Flaw(Exception):
    """The stated bounds do not follow."""


def require(condition: Any, flaw: str) -> None:
    if not condition:
        raise Flaw(flaw)


def progress(what: str, items: list) -> Any:
    """The items, one by one. Every two seconds, standard error is told how many are done."""
    told = monotonic()
    for done, item in enumerate(items):
        if monotonic() > told + 2:
            print(f"checked {done} of {len(items)} {what}", file=sys.stderr)
            told = monotonic()
        yield item


# The data


def number(text: Any, least: Exact = None) -> Exact:
    spelt = type(text) in (str, int) and re.fullmatch(r"[-+0-9./ ]+([eE][-+]?[0-9]{1,4})?", str(text))
    require(spelt, f"{text!r:.60} is not a number")
    value = Fraction(re.sub(" */ *", "/", str(text)))
    require(least is None or value >= least, f"{value} is below {least}")
    return value


class Data:
    """Each cell of `points` is a whole multiple of `unit`, or else a text or null, which is only equal or not."""

    def __init__(self, fields: Json) -> None:
        self.cells = cells = fields["points"]
        self.labels = fields["labels"]
        self.columns = fields["columns"]
        self.text_columns = fields["text_columns"]
        self.unit = number(fields["unit"], 0)
        given = np.array([number(weight, 0) for weight in fields["weights"]])
        require(self.unit and len(cells) == len(self.labels) == len(given), "data.json is damaged")
        self.weights = list(given / sum(given))

        codes: Json = {}  # a number for each text, and for null
        coded = [[x if type(x) is int else codes.setdefault(x, len(codes)) for x in row] for row in cells]
        self.numeric = not codes
        self.exact = np.array(coded, object)  # Python's integers, which cannot overflow
        self.span = 2 * abs(self.exact).max() + 1  # no two cells differ by this much
        # The same in faster integers, if no squared distance overflows them.
        self.points = np.array(coded, np.int64 if len(cells[0]) * self.span**2 < 2**62 else object)

        # Twins have one point and one label, so they can be swapped anywhere. The first stands for all.
        first: dict = {}
        self.twins = [first.setdefault((self.labels[i], *row), i) for i, row in enumerate(cells)]

    def rows(self, listed: Any) -> Group:
        exist = type(listed) is list and listed and all(type(i) is int and 0 <= i < len(self.cells) for i in listed)
        require(exist, f"{listed!r:.60} are not rows of the data")
        return listed


# Exact arithmetic and geometry


def length(metric: str, vectors: Array) -> Array:
    """Of each vector along the last axis. Under l2 it is the squared length."""
    if metric == "linf":
        return abs(vectors).max(-1)
    if metric == "l2":
        return (vectors * vectors).sum(-1)
    return abs(vectors if metric == "l1" else vectors != 0).sum(-1)


def dot(a: Array, b: Array) -> Exact:
    return sum(map(mul, a, b))


@lru_cache(9999, typed=True)
def raised(base: Exact, exponent: Exact, up: bool = False) -> Exact:
    """base^exponent, rounded down or up by a share below 2^-400. It is exact if it needs only a short rational root.

    Each binary digit of the exponent's fractional part stands for one more square root of the base. These roots and
    their product are counted in steps of 1 / `one`. All are rounded down, or with `up` = 1 all are rounded up.
    """
    power, order = exponent.as_integer_ratio()
    if order == 1 or base in (0, 1):
        return base**power
    whole, rest = divmod(power, order)
    bits = 512 + 2 * (1 // base).bit_length()
    product = one = 2**bits
    root = floor(base * one) + up
    for _ in range(bits):
        root = isqrt(root * one) + up
        digit, rest = divmod(2 * rest, order)
        if digit:
            product = product * root // one + up
        if not rest:
            break
    else:  # the other digits give a factor between the last root and 1
        product = product * sorted([root, one])[up] // one + up
    rounded = Fraction(product, one)
    guess = rounded.limit_denominator(base.denominator)
    return base**whole * (guess if order < bits and guess**order == base ** (power % order) else rounded)


def smallest_ball(table: Array) -> tuple:
    """From some points' squared distances D: the squared radius, and the points' shares l in the centre.

    Point j is at the squared distance (D l)_j - l'D l / 2 from it. This is Welzl's recursion.
    """

    @cache
    def ball(count: int, *boundary: int) -> tuple:
        """The smallest that holds the first `count` points, and has those of `boundary` on its surface."""
        if not count:
            return sphere(table, *boundary) if boundary else (0, [])
        new = count - 1
        radius, shares = ball(new, *boundary)
        if shares and dot(table[new], shares) <= 2 * radius:
            return radius, shares
        return ball(new, *boundary, new)

    return ball(len(table))


def sphere(table: Array, first: int, *others: int) -> tuple:
    """The smallest through these affinely independent points, by Gaussian elimination."""
    base = table[first]
    system = np.array([[base[i] + base[j] - table[i][j] for j in others] + [base[i]] for i in others], object)
    for k in range(len(others)):
        pivot = system[k] / Fraction(system[k, k])
        system -= np.outer(system[:, k], pivot)
        system[k] = pivot
    shares = [0] * len(table)
    for k, i in enumerate(others):
        shares[i] = system[k, -1]
    shares[first] = 1 - sum(shares)
    return Fraction(dot(base, shares), 2), shares


def hamming_distances(points: Array, radius: int = FINE) -> set:
    """The points' distances to every location that copies each column from one of them, up to a radius."""
    reached = {(0,) * len(points)}
    for column in points.T.tolist():
        steps = {tuple(cell != choice for cell in column) for choice in column}
        longer = (tuple(map(add, old, step)) for old in reached for step in steps)
        reached = {distances for distances in longer if max(distances) <= radius}
    return reached


# The threats


class Threat:
    """By default every move is free or impossible, and a group meets if each two of its members do."""

    hard = True  # every move is free or impossible
    price: Exact = 1  # a factor on every cost
    radius: Exact  # of a ball, as a `length`

    def __init__(self, data: Data, fields: Json, witnesses: list) -> None:
        self.data = data
        self.points = data.points
        self.exact = data.exact
        self.witnesses = {tuple(data.rows(one["rows"])): one["values"] for one in witnesses}
        self.between = cache(lambda i, j: int(self.lengths(i, j)))
        self.read(data, fields)

    def read(self, data: Data, fields: Json) -> None:
        """Take in the threat's own terms. These are a metric's."""
        self.metric = fields["metric"]
        require(data.numeric or self.metric == "hamming", "this threat needs numbers")
        self.degree = 2 if self.metric == "l2" else 1  # a `length` is the distance to this power
        self.unit = 1 if self.metric == "hamming" else data.unit**self.degree  # what a `length` of 1 stands for

    def lengths(self, row: int, others: Array) -> Array:
        return length(self.metric, self.points[others] - self.points[row])

    def pairs(self, group: Group) -> Any:
        """The length between each two members."""
        return starmap(self.between, combinations(group, 2))

    def moves(self, group: Group, point: Array) -> Array:
        """The lengths from the members to the meeting point that the certificate gives them."""
        require(point and len(point) == len(self.data.columns), f"the rows {group} need a meeting point")
        return length(self.metric, self.exact[group] - [number(x) / self.data.unit for x in point])

    def listed(self, group: Group) -> Any:
        """The group and its parts of three or more rows, each with its witness, if any. No part costs more."""
        for size in range(len(group), 2, -1):
            for part in combinations(sorted(group), size):
                yield list(part), list(map(number, self.witnesses.get(part, [])))

    def reach(self, cost: Exact) -> Exact:
        """At least the `length` that each of two rows can move, if together they pay this cost."""
        return self.radius

    def near(self, row: int, others: Array, cost: Exact = 0) -> Array:
        """Which of the others can meet this row for no more than this cost. It is cheapest to go half way each."""
        return self.lengths(row, others) <= floor(self.reach(cost) * 2**self.degree)

    def meets(self, group: Group) -> Verdict:
        """For rows of which each two meet: whether all do, or None if that is not known."""
        return True

    def cost_floor(self, group: Group) -> Exact:
        """At most the cost of a group whose pairs are all near. Its size stands in for infinity."""
        return len(group) if len(group) > 2 and self.meets(group) is False else 0

    def costs_at_least(self, group: Group, needed: Exact) -> Verdict:
        """The last word on a group whose floor is less than is needed. None leaves it undecided."""
        return None if self.meets(group) is None else False

    def cost_ceiling(self, group: Group, point: Array) -> Exact:
        """At least the cost of a group of the attack, which may come with its meeting point."""
        pairs = all(all(self.near(row, group[:k])) for k, row in enumerate(group))
        require(pairs and (len(group) < 3 or self.meets(group)), f"the rows {group} are not shown to meet")
        return 0


class Ball(Threat):
    """A point may move as far as eps, for free."""

    def read(self, data: Data, fields: Json) -> None:
        super().read(data, fields)
        require(("eps" in fields) != ("eps_squared" in fields), "a ball has either eps or eps_squared")
        if self.metric == "l2" and "eps_squared" in fields:
            radius = number(fields["eps_squared"], 0)
        else:
            radius = number(fields["eps"], 0) ** self.degree
        self.radius = floor(radius) if self.metric == "hamming" else radius / self.unit

    def meets(self, group: Group) -> Verdict:
        if self.metric == "l2":
            return self.fits(group)
        if self.metric == "hamming":
            return bool(hamming_distances(self.points[group], self.radius))
        if self.pairs_decide(group):
            return True
        # Under l1 they cannot meet if, with equal or listed shares, a part's mean distance always exceeds eps.
        for part, listed in self.listed(group):
            gaps = abs(self.exact[part, None] - self.exact[part])  # in each column, the best place is at a cell
            for shares in filter(None, [[1] * len(part), listed]):
                require(min(shares) >= 0, f"the witness of rows {part} has a negative share")
                if np.dot(shares, gaps).min(0).sum() > self.radius * sum(shares):
                    return False
        return None

    def pairs_decide(self, group: Group) -> bool:
        """For three rows, or in the plane, l1 behaves like linf."""
        return self.metric != "l1" or len(group) <= 3 or len(self.data.columns) <= 2

    def fits(self, group: Group) -> bool:
        """Whether one l2 ball holds the members, whose squared distances are D.

        Count member i l_i times, n in all. Their mean is at the squared distance (D l)_j / n - l'D l / 2n^2 from
        member j. That averages l'D l / 2n^2, and no other centre has a lower average. Counting the farthest one
        once more (a Frank-Wolfe step) soon decides most groups. The rest get their exact radius.
        """
        top, bottom = self.radius.as_integer_ratio()
        half = sum(self.pairs(group))  # of l'D l
        if half * bottom > len(group) ** 2 * top:  # the commonest case needs no table
            return False
        table = [[self.between(i, j) for j in group] for i in group]
        pulls = list(map(sum, table))  # D l
        for n in range(len(group), 100):
            limit = n * n * top // bottom
            farthest = max(pulls)
            if half > limit or n * farthest - half <= limit:
                return half <= limit
            half += farthest
            pulls = list(map(add, pulls, table[pulls.index(farthest)]))
        return smallest_ball(table)[0] <= self.radius

    def cost_ceiling(self, group: Group, point: Array) -> Exact:
        if self.pairs_decide(group):
            return super().cost_ceiling(group, point)
        require(max(self.moves(group, point)) <= self.radius, f"the rows {group} do not reach their meeting point")
        return 0


class Cosine(Threat):
    """A point may turn to any direction at a cosine of t = 1 - eps or more."""

    def read(self, data: Data, fields: Json) -> None:
        self.t = 1 - number(fields["eps"], 0)
        self.squares = length("l2", data.exact)
        require(data.numeric and self.t > 0 and all(self.squares), "a cosine ball needs eps < 1, and nonzero vectors")

    def near(self, row: int, others: Array, cost: Exact = 0) -> Array:
        """Their cosine must reach 2 t^2 - 1. Each side is squared and keeps its sign."""
        products = (self.points[others] @ self.points[row]).astype(object)
        least = 2 * self.t**2 - 1
        needed = least.numerator * abs(least.numerator) * self.squares[row] * self.squares[others]
        return products * abs(products) * least.denominator**2 >= needed

    def meets(self, group: Group) -> Verdict:
        """They meet exactly if the hull of their unit vectors stays at least t from the origin.

        The vectors u are scaled to the length 1 / |x_r| of a member r, or a hair more where that is irrational.
        The centre z of their smallest ball lies in their hull. It is either a meeting point or too short.
        """
        squares = self.squares[group]
        products = self.exact[group] @ self.exact[group].T
        for square in squares:
            roots = np.array([isqrt(square * other * 4**100) for other in squares], object)
            scales = prod(roots) // roots  # u is x times this, over prod(roots) / 2^100
            gram = products * scales * scales[:, None]
            needed = (self.t * prod(roots) / 2**100) ** 2 / square  # of z's squared length, in the same scale
            if gram.sum() < needed * len(group) ** 2:  # even their mean is too short
                return False
            shares = smallest_ball(gram.diagonal() + gram.diagonal()[:, None] - 2 * gram)[1]
            z_squared = shares @ gram @ shares
            if z_squared < needed:
                return False
            with_z = products @ (scales * shares)
            if all(with_z * abs(with_z) >= self.t**2 * z_squared * squares):
                return True
        return None


class Box(Threat):
    """Each feature of an attacked row moves within its own range. Boxes meet if each two do (Helly)."""

    def read(self, data: Data, fields: Json) -> None:
        classes = set(data.labels)
        spelt = {label.removesuffix(".0"): label for label in classes}  # 3 and 3.0 name one class
        attacked = {k if k in classes else spelt[k.removesuffix(".0")] for k in fields.get("attacked", classes)}
        self.attacked = np.array([label in attacked for label in data.labels], int)
        self.missing = np.array([[cell is None for cell in row] for row in data.cells])

        moves = fields["moves"]
        columns = range(len(data.columns))
        if isinstance(moves, dict):  # by a column's name or number, with "*" for the other numeric ones
            named = {data.columns.index(k) if k in data.columns else int(k): moves[k] for k in moves if k != "*"}
            require(len(named) == len(moves) - ("*" in moves) and set(named) <= set(columns), "unknown columns")
            rest = moves.get("*", [0, 0])
            moves = [named.get(j, [0, 0] if j in data.text_columns else rest) for j in columns]
        require(len(moves) == len(columns), "the box needs one move a feature")
        moves = [["-inf", "inf"] if move == "any" else move for move in moves]
        self.free = [move == ["-inf", "inf"] for move in moves]

        scale = number(fields.get("eps", 1), 0) / data.unit
        far = data.span  # as good as no limit
        down, up = np.array(
            [[-far if a == "-inf" else number(a) * scale, far if b == "inf" else number(b) * scale] for a, b in moves],
            object,
        ).T
        require(max(down) <= 0 <= min(up), "each range of moves must hold 0")
        require(all(self.free[j] or up[j] == down[j] for j in data.text_columns), "text is either fixed or free")
        # How far a second row may lie above a first, by whether the first and the second are attacked.
        self.room = (np.minimum([[0 * up, -down], [up, up - down]], far) // 1).astype(data.points.dtype)

    def near(self, row: int, others: Array, cost: Exact = 0) -> Array:
        gaps = self.points[others] - self.points[row]
        a = self.attacked[row]
        b = self.attacked[others]
        within = (gaps <= self.room[a, b]) & (-gaps <= self.room[b, a])
        same_kind = self.missing[others] == self.missing[row]  # a missing cell is a value of its own
        return (within & same_kind | self.free & (a + b > 0)[:, None]).all(1)


class Finite(Threat):
    """A table lists what each move from a source to a location costs. A row's only cell names its source."""

    def read(self, data: Data, fields: Json) -> None:
        costs = {source: {z: number(cost) for z, cost in moves.items()} for source, moves in fields["costs"].items()}
        for moves in costs.values():
            require(min(moves.values()) == 0, "a source's cheapest move must cost 0")
            self.hard &= not any(moves.values())
        self.prices = [costs[source] for [source] in data.cells]

    def common(self, group: Group) -> set:
        """The locations that all members can reach."""
        return set.intersection(*(set(self.prices[i]) for i in group))

    def near(self, row: int, others: Array, cost: Exact = 0) -> Array:
        return [self.cost_floor([row, other]) <= cost for other in others]

    def cost_floor(self, group: Group) -> Exact:
        return min((sum(self.prices[i][z] for i in group) for z in self.common(group)), default=len(group))

    def cost_ceiling(self, group: Group, point: Array) -> Exact:
        require(self.common(group), f"the rows {group} cannot meet")
        return self.cost_floor(group)


class Penalty(Threat):
    """A move over the distance d costs `price` times d^power. For a Wasserstein ball the price starts at 1."""

    hard = False

    def read(self, data: Data, fields: Json) -> None:
        super().read(data, fields)
        if fields["kind"] == "penalty":
            self.price = 1 / number(fields["tau"], 0)
        self.power = number(fields["power"], 1)
        self.exponent = self.power / self.degree  # of a `length`

    def cost(self, *sizes: Exact, up: bool = False) -> Exact:
        """Of moves of these lengths, rounded down or up."""
        return self.price * sum(raised(size * self.unit, self.exponent, up) for size in sizes)

    def reach(self, cost: Exact) -> Exact:
        return raised(cost / 2 / self.price, 1 / self.exponent, True) / self.unit

    def closed_form(self, group: Group) -> bool:
        """Whether `cost_floor` is the cost itself, but for the rounding of roots."""
        return self.metric == "hamming" or self.exponent == 1 or len(group) < 3

    def least_sum(self, group: Group) -> Exact:
        """Of the members' lengths to one point."""
        if self.metric == "l1":  # at the median of each column
            points = np.sort(self.points[group], 0)
            return Fraction(sum(length("l1", points - points[len(group) // 2]).tolist()))
        if self.metric == "l2":  # at the mean
            return Fraction(sum(self.pairs(group)), len(group))

        # Under linf, moves r_i serve if r_i + r_j >= d_ij. By duality their least sum is half the heaviest assignment.
        @cache
        def heaviest(rest: frozenset) -> int:
            """Of these members to as many last ones."""
            return max((self.between(group[-len(rest)], j) + heaviest(rest - {j}) for j in rest), default=0)

        return Fraction(heaviest(frozenset(group)), 2)

    def cost_floor(self, group: Group, up: bool = False) -> Exact:
        """A quick one. With `up`, a `closed_form` is rounded up instead."""
        size = len(group)
        if self.metric == "hamming":
            return min(self.cost(*sizes, up=up) for sizes in hamming_distances(self.points[group]))
        if self.closed_form(group):
            return size * self.cost(self.least_sum(group) / size, up=up)
        if self.exponent < 1:  # try the vectors from the mean
            return self.dual_floor(group, size * self.exact[group] - sum(self.exact[group]))
        # A convex cost is least if the least sum is shared as equally as the two farthest members allow.
        least = self.least_sum(group)
        far = max(least / size, Fraction(max(self.pairs(group)), 2**self.degree))
        return 2 * self.cost(far) + (size - 2) * self.cost((least - 2 * far) / (size - 2))

    def dual_floor(self, group: Group, vectors: Array) -> Exact:
        """Vectors u_i that sum to 0 have W = sum u_i . x_i = sum u_i . (x_i - z) <= sum |u_i|* d(x_i, z), for every z.

        Here |u|* is the dual norm. By Hoelder's inequality, sum d(x_i, z)^p >= T (W / T)^p, where T is the sum of
        |u_i|*^(p/(p-1)), rounded up. The longest vector is scaled to 1, so that under p = 1 the floor is W for any T.
        """
        require(not any(vectors.sum(0)), f"the vectors for rows {group} do not sum to 0")
        work = (vectors * self.exact[group]).sum()
        if work <= 0:
            return 0
        sizes = length(DUALS[self.metric], vectors)
        longest = Fraction(max(sizes))
        total = sum(raised(size / longest, self.exponent / (self.power - 1 or self.exponent), True) for size in sizes)
        return total * self.cost((work / total) ** self.degree / longest)

    def costs_at_least(self, group: Group, needed: Exact) -> Verdict:
        """Try the listed vectors, and then look for a meeting point z and for vectors, by Weiszfeld's method.

        Each cell gets the weight at which its square has the cost's slope at z, and z steps towards the weighted
        mean. No verdict rests on these steps: any z gives a ceiling, and `dual_floor` checks the vectors.
        """
        if self.closed_form(group):
            return False if self.cost_floor(group, True) < needed else None
        for part, listed in self.listed(group):
            if listed and self.dual_floor(part, np.reshape(listed, self.exact[part].shape)) >= needed:
                return True
        gaps = self.exact[group] * FINE  # from z, which starts at the mean
        gaps -= sum(gaps) // len(group)
        shares: Array = 1  # of the cells in their row's weight
        for _ in range(2000):
            sizes = length(self.metric, gaps) + 1
            if self.cost(*sizes / Fraction(FINE**self.degree), up=True) < needed:
                return False
            scale = FINE * max(sizes)
            if self.metric == "l1":
                shares = scale // (abs(gaps) + 1)
            if self.metric == "linf":  # the weight shifts to the widest cells (Lawson's method)
                shares *= abs(gaps) + 1
                shares = scale * shares // (sizes * shares.sum(1))[:, None] + 1
            weights = shares * np.array([[scale * raised(size, self.exponent) // size] for size in sizes], object)
            step = sum(weights * gaps) // sum(weights)
            vectors = weights * (gaps - step)
            vectors[sizes.argmin()] -= sum(vectors)
            if self.dual_floor(group, vectors) >= needed:
                return True
            gaps -= step // self.power
        return None

    def cost_ceiling(self, group: Group, point: Array) -> Exact:
        return (
            self.cost_floor(group, True) if self.closed_form(group) else self.cost(*self.moves(group, point), up=True)
        )


THREATS = {"ball": Ball, "box": Box, "finite": Finite, "penalty": Penalty, "wasserstein": Penalty}


def describe(fields: Json) -> tuple:
    """The threat's class, and the threat in words, if this checker knows it."""
    kind = fields["kind"]
    words = f"{kind} ({', '.join(f'{key} = {value}' for key, value in fields.items() if key != 'kind')})"
    metric = fields.get("metric", "l2")
    if kind == "ball" and metric == "cosine":
        return Cosine, words
    require(kind in THREATS and metric in DUALS, f"the plain checker does not cover the {words}")
    return THREATS[kind], words


# The proofs


def check_attack(data: Data, threat: Threat, entries: list) -> tuple:
    """The error that the attack forces, and what it costs. No entries at all force nothing."""
    used = [0] * len(data.weights)
    accuracy = cost = 0
    points = {frozenset(entry["rows"]): entry["point"] for entry in entries if "point" in entry}
    for entry in progress("groups of the attack", entries):
        group = sorted(data.rows(entry["rows"]))
        mass = number(entry["mass"], 0)
        if mass:
            require(len({data.labels[i] for i in group}) == len(group), f"the rows {group} repeat a label")
            accuracy += mass
            cost += mass * threat.cost_ceiling(group, points.get(frozenset(group)))
            for i in group:
                used[i] += mass
    require(not entries or used == data.weights, "the masses of some row do not add up to its weight")
    return 1 - accuracy if entries else 0, cost


def check_potentials(data: Data, threat: Any, potentials: list) -> None:
    """Refuse unless the potentials of every group add up to at most 1 plus its cost.

    Call a group's potentials less its cost its *surplus*. If any exceeds 1, then one of a *minimal* group does,
    whose parts all have a surplus of 1 at most. A group costs at least as much as two parts that it is cut into.
    So each part of a minimal group has a positive surplus, and a further member adds no more than its potential.
    The search builds every such group, and counts in whole steps of 1 / `one`.

    Under a penalty, members also pay for their distance. Let a minimal group consist of the a rows A and the m >= 1
    rows B, and let L be the sum of their *links*, over the a m pairs across. Write g_A for A's potentials.

    - A link is the pair's cost. If A pays r_A at the meeting point and B pays r_B, then L <= m r_A + a r_B. As B's
      surplus is at most 1, r_A < g_A. So n c_G >= L + (n - 1) c_A - (m - 1) g_A, with n = a.
    - Under the quadratic penalty a link is twice that, and (a + m) c_G = a c_A + L + m c_B. Here
      m c_B >= (m - 1)(g_B - 1), which leads to the same bound on a surplus above 1, with n = a + 1.

    Either way (1 - 1/n) surplus(A) + sum of *gains* > 1, where row j of B gains g_j + (g_A - its links) / n.
    Under the quadratic penalty m c_B >= m (g_B - 1) also gives surplus(A) + sum of gains > 1, with n = a.
    Under any other threat that holds with the gains g_j. Links are rounded down, and gains and surpluses up.
    """
    one = lcm(FINE, *(potential.denominator for potential in potentials))
    labels = data.labels
    g = [0] * len(labels)  # among twins, the first takes the highest potential
    for row, twin in enumerate(data.twins):
        g[twin] = max(g[twin], floor(potentials[row] * one))
    order = sorted(filter(g.__getitem__, range(len(g))), key=g.__getitem__)
    highest = {labels[i]: g[i] for i in order}
    if sum(highest.values()) <= one:  # even free moves would do no harm
        return
    require(threat.price and max(g) <= one, "the classes' highest potentials are too high")
    charged = isinstance(threat, Penalty)
    quadratic = charged and threat.degree == threat.power == 2
    links: dict = {}  # for each row so far, to the rows that are near it and have another label

    link = cache(lambda size: floor((4 if quadratic else 2) * one * threat.cost(Fraction(size, 2**threat.degree))))

    def search(group: Group, total: int, offered: Array, paid: Any) -> bool:
        """Try the group, whose potentials add up to `total`, and each way to extend it by rows that are offered.

        Those are near all members but the last, and `paid` holds the sum of their links to these members.
        Returns whether the group's surplus may be positive. If not, no minimal group holds it.
        """
        surplus = total - floor(threat.cost_floor(group) * one)
        if surplus > one:
            verdict = threat.costs_at_least(group, Fraction(total, one) - 1)
            doubt = "it is undecided whether " if verdict is None else ""
            require(verdict, f"{doubt}the potentials of rows {sorted(group)} exceed 1 plus their cost")
        if surplus <= 0:
            return False
        near = links[group[-1]]
        paid = {j: paid[j] + near[j] for j in offered if j in near}
        ranked = paid
        a = len(group)
        for n in range(a + quadratic, a - 1, -1):  # each bound above that applies; the last one ranks the rows
            start = surplus if not charged or (quadratic and n == a) else surplus - surplus // n
            gains: Any = {j: g[j] - (paid[j] - total) // n for j in ranked} if charged else g
            # A class adds its best gain at most. Drop the rows that fall too far short of that.
            ranked = sorted(ranked, key=gains.__getitem__)
            best = {labels[j]: gains[j] for j in ranked if gains[j] > 0}
            spare = start + sum(best.values()) - one
            ranked = [j for j in ranked if best.get(labels[j], 0) - gains[j] < spare]
        # Take each row as the new member of highest rank, so that only those before it can follow.
        best = {}
        kept: Group = []
        for new in ranked:
            others = sum(best.values()) - best.get(labels[new], 0)
            if start + gains[new] + others <= one or search([*group, new], total + g[new], kept, paid):
                kept.append(new)
                best[labels[new]] = max(gains[new], 0)
        return True

    for i in progress("rows' potentials", order):  # as the member of highest potential
        rivals = [j for j in links if labels[j] != labels[i]]
        rivals = list(compress(rivals, threat.near(i, rivals, Fraction(2 * g[i], one))))
        costs = map(link, threat.lengths(i, rivals).tolist()) if charged else repeat(0)
        links[i] = dict(zip(rivals, costs, strict=False))
        for j in rivals:
            links[j][i] = links[i][j]
        search([i], g[i], rivals, [0] * len(g))


def check_tree(data: Data, threat: Threat, nodes: list) -> Exact:
    """A bound on the weight of any set of rows of which no two conflict, that is, differ in label and can meet.

    A deterministic classifier resists every attack only on such a set. Each node of the tree comes before its two
    subtrees, and bounds the sets within some open rows.
    """
    weights = [0] * len(data.weights)
    for row, twin in enumerate(data.twins):
        weights[twin] += data.weights[row]
    stream = progress("nodes of the tree", nodes)

    def conflicting(row: int, others: set) -> set:
        rivals = [i for i in others if data.labels[i] != data.labels[row]]
        return set(compress(rivals, threat.near(row, rivals)))

    def bound(rows: set) -> Exact:
        node: Json = next(stream, {})
        require(node, "a branch of the tree is missing")
        if "branch" in node:  # a set leaves out this row, or else the rows that conflict with it
            [row] = data.rows([node["branch"]])
            return max(bound(rows - {row}), weights[row] + bound(rows - {row} - conflicting(row, rows)))
        if "split" in node:
            return bound(rows & set(node["split"])) + bound(rows - set(node["split"]))
        # A set holds one row of a clique at most, and half of a cycle. What those leave uncovered counts in full.
        total = 0
        bare = weights.copy()
        for kind in "cliques", "cycles":
            for entry in node.get(kind, []):
                members = data.rows(entry["rows"])
                mass = number(entry["mass"], 0)
                total += mass * (1 if kind == "cliques" else len(members) // 2)
                for k, row in enumerate(members):
                    partners = set(members[:k] if kind == "cliques" else [members[k - 1]])
                    require(conflicting(row, partners) == partners, f"the rows {members[:20]} do not conflict")
                    bare[row] -= mass
        total += sum(max(bare[i], 0) for i in rows)
        step = Fraction(gcd(*(weights[i].numerator for i in rows)), lcm(*(weights[i].denominator for i in rows)))
        return step and total // step * step  # every set weighs a multiple of the step

    sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + len(nodes)))
    heaviest = bound(set(range(len(weights))))
    require(not list(stream), "the tree has nodes left over")
    return heaviest


def check(certificate: Json, data: Data) -> str:
    """What the certificate proves, in words. Raises `Flaw` unless it does."""
    require(certificate["format"] in (1, 2), "this checker reads formats 1 and 2")
    fields = certificate["threat"]
    kind, words = describe(fields)
    threat = kind(data, fields, certificate.get("witnesses", []))
    lower = number(certificate["lower"])
    upper = number(certificate["upper"])
    potentials = list(map(number, certificate["potentials"]))
    require(len(potentials) == len(data.weights), "there must be one potential a row")

    error, cost = check_attack(data, threat, certificate["groups"])
    least = error - cost
    most = 1 - dot(data.weights, potentials)
    subject = "optimal risk"
    if certificate.get("deterministic"):
        # The rows with g = 1 have no conflict, so each one's label can be predicted wherever it can go.
        require(threat.hard, "a deterministic claim needs moves that are free or impossible")
        require(not any(g % 1 for g in potentials), "a deterministic classifier has whole potentials")
        subject = "optimal deterministic risk"
        if lower > least and certificate.get("tree"):
            least = 1 - check_tree(data, threat, certificate["tree"])
    if fields["kind"] == "wasserstein":
        # The attack is free within the allowance. Charging s for each unit of cost takes at most s * allowance off.
        require(("radius" in fields) != ("mean_cost" in fields), "the ball has either a radius or a mean_cost")
        size = number(fields.get("radius", fields.get("mean_cost")), 0)
        power = threat.power if "radius" in fields else 1
        allowance = raised(size, power)
        require(cost <= allowance, f"the attack's mean cost is {cost}, and only {allowance} is allowed")
        threat.price = number(certificate["multiplier"], 0)
        least = error
        most += threat.price * raised(size, power, True)

    require(lower <= least, f"the lower bound {lower} does not follow; {least} does")
    require(upper >= most, f"the upper bound {upper} does not follow; the potentials give {most}")
    check_potentials(data, threat, potentials)
    return f"{subject} = {lower}; {words}" if lower == upper else f"{lower} <= {subject} <= {upper}; {words}"


def main(folder: Path) -> int:
    sys.set_int_max_str_digits(0)
    try:
        paths = folder / "certificate.json", folder / "data.json"
        certificate, fields = (json.loads(path.read_bytes(), parse_float=str) for path in paths)
        about = [f"  {heading}: {text}" for heading, text in fields["about"].items()]
        lines = [f"valid: {check(certificate, Data(fields))}", "on the rows of data.json, which says:", *about]
        status = 0
    except (Flaw, *DAMAGE) as error:
        lines = [f"refused: {error if isinstance(error, Flaw) else f'a missing or damaged file: {error!r}'}"]
        status = 1
    for line in lines:
        print(line.encode("unicode_escape").decode())  # text from a file must not steer the terminal
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent))
