"""The two bounds of a solution as sums that a reader can add up, however many rows there are."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactrisk.data import Rationals
from exactrisk.results.solution import Solution
from exactrisk.text import short

TERMS = 4  # the largest, which are written out


class Sum(NamedTuple):
    words: str
    terms: str  # with +, -, * and then =, or ~ if a number is rounded


def attack_sum(solution: Solution) -> Sum:
    """The lower bound, with one term for each size of group."""
    attack = solution.attack
    masses = attack.group_masses.totals(attack.members.sizes - 1, len(solution.data.classes))
    products = [(mass, Fraction(losers)) for losers, mass in enumerate(masses) if mass and losers]
    words, terms = "the sum of mass times (members less 1), by size of group", _added(products)
    if paid := _total(products) - solution.lower:
        words, terms = f"{words}, less the attacker's cost", f"{terms} - {short(paid)}"
    return Sum(words, _equation(terms, solution.lower))


def potentials_sum(solution: Solution) -> Sum:
    """The upper bound, with one term for each value that the potentials take."""
    potentials = solution.certificate.potentials
    numerators, kinds = np.unique(potentials.numerators, return_inverse=True)
    weights = solution.data.weights.totals(kinds, len(numerators))
    products = [pair for pair in zip(weights, Rationals(numerators, potentials.denominator), strict=True) if all(pair)]
    words, terms = "1 less the sum of weight times potential", f"1 - ({_added(products)})"
    if allowance := solution.upper - 1 + _total(products):
        words, terms = f"{words}, plus the price of the attacker's allowance", f"{terms} + {short(allowance)}"
    return Sum(words, _equation(terms, solution.upper))


def _equation(terms: str, total: Fraction) -> str:
    """One sign says whether any number in it is rounded."""
    sign = "~" if "≈" in terms + short(total) else "="
    return f"{terms.replace('≈', '')} {sign} {short(total).replace('≈', '')}"


def _total(products: list[tuple[Fraction, Fraction]]) -> Fraction:
    return sum((a * b for a, b in products), Fraction(0))


def _added(products: list[tuple[Fraction, Fraction]]) -> str:
    products = sorted(products, key=lambda pair: -pair[0] * pair[1])
    terms = [f"{short(a)} * {short(b)}" for a, b in products[:TERMS]]
    if rest := products[TERMS:]:
        terms.append(f"{short(_total(rest))} (the rest)")
    return " + ".join(terms) or "0"
