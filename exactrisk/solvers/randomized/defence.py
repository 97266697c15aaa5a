"""Upper bounds at budgets where a search of all groups would not end in time.

Potentials are made easier to check, at a price in the bound. Under a hard threat only the rows of highest potential
keep any, and the problem is solved again on them alone. That raises theirs, so that a violated group needs few members,
and it removes the central rows, which are in the most groups. Under a penalty it is better to scale all of them down.
A sample of the search then tells whether the check fits in the time. The time falls steeply with both.
"""

from __future__ import annotations

import math
import time
from contextlib import suppress
from functools import partial

import numpy as np

from exactrisk.data import Array
from exactrisk.errors import LimitError
from exactrisk.ledger import Ledger
from exactrisk.proof.cliques import ONE
from exactrisk.proof.search import Effort, Search
from exactrisk.runtime import for_at_most
from exactrisk.runtime.watch import cores
from exactrisk.solvers.randomized.estimate import FEW, Estimate, Guess
from exactrisk.solvers.randomized.repair import offer_roughly
from exactrisk.solvers.randomized.rough import rough_costs
from exactrisk.threats import Conflicts

FIRST_CONFLICTS = 1_500_000  # among the rows of the first attempt, which then takes under a second
MOST_CONFLICTS = 60_000_000  # among the rows of any attempt: about 4 GB
ROW_POWER = 9  # on images, the time grows about as this power of the share of rows
NEARLY_ONE = 0.9999  # spares the checker the groups that are only tight
SAFE_SCALE = 0.99  # below it, potentials seldom need repair
LEAST_SAMPLE = 0.05  # seconds; shorter ones measure only their overhead
SEARCHES = 2.2  # one to repair the potentials, one to check them, and the error of the sample
SAMPLE = 0.04  # of the roots
LEAST_SECONDS = 0.3  # for an attempt that is already under way
WORTHWHILE = 0.03  # an attempt must promise to close this share of the gap, or of 0.01 if that is more


def defend(ledger: Ledger, guess: Guess, conflicts: float, seconds: float) -> None:
    """Offer ever better potentials for about this long. `conflicts` is about the number of them among all rows."""
    deadline, hard = time.monotonic() + seconds, ledger.geometry.hard
    share, took, searching = ledger.defended or (min(1.0, math.sqrt(FIRST_CONFLICTS / max(conflicts, 1))), 0.0, 0.0)
    with suppress(LimitError, MemoryError), for_at_most(2 * seconds + 1):
        while _is_worthwhile(ledger, guess.potentials) and (left := deadline - (start := time.monotonic())) > took:
            if took:  # all but the search takes time in proportion to the conflicts
                growth = min((left / took) ** (1 / 3), (left / searching) ** (1 / ROW_POWER) if hard else math.inf)
                share = min(1.0, share * min(growth, 1.6 if hard else 5))
            tried, (share, searching) = share, _attempt(ledger, guess, share, deadline)
            ledger.defended = share, took, searching = share, time.monotonic() - start, searching + 1e-3
            if share == 1 or share < tried or ledger.store.part_size > MOST_CONFLICTS / 2:
                break
            took *= 1.5  # less than that much more time buys no more rows


def _is_worthwhile(ledger: Ledger, potentials: Array) -> bool:
    promise = 1 - ledger.weights.floats() @ np.nan_to_num(potentials)
    return bool(ledger.upper - promise > WORTHWHILE * max(float(ledger.upper - ledger.lower), 0.01))


def _attempt(ledger: Ledger, guess: Guess, share: float, deadline: float) -> tuple[float, float]:
    """One proof on this share of the rows, or on fewer if time is short. Returns the share, and its searches' time."""
    potentials, conflicts, guess = _thinned(ledger, guess, share, deadline)
    if not ledger.geometry.hard:
        scale = _affordable_scale(ledger, conflicts, potentials, deadline)
        if _is_worthwhile(ledger, scale * potentials):
            offer_roughly(ledger, scale * potentials, conflicts, likely_valid=scale < SAFE_SCALE)
        return share, 0.0
    while True:
        allowed = _allowed(deadline, SEARCHES)
        seconds = search_seconds(ledger, conflicts, potentials, allowed)
        if not _is_worthwhile(ledger, potentials):
            break
        if seconds <= allowed:
            offer_roughly(ledger, potentials, conflicts, likely_valid=False)
            break
        share *= max((0.8 * allowed / seconds) ** (1 / ROW_POWER), 0.7)
        potentials, conflicts, guess = _thinned(ledger, guess, share, deadline)
    return share, SEARCHES * seconds


def _affordable_scale(ledger: Ledger, conflicts: Conflicts, potentials: Array, deadline: float) -> float:
    """About the largest scale of the potentials at which their check fits in the time, by bisection."""

    def fits(scale: float) -> bool:
        allowed = _allowed(deadline, SEARCHES - (scale < SAFE_SCALE))
        return search_seconds(ledger, conflicts, scale * potentials, allowed) <= allowed

    if fits(NEARLY_ONE):
        return NEARLY_ONE
    low, high = 0.0, 1.0  # the scale is 1 less the cube of these, so that its steps are finest near 1
    for _ in range(6 if deadline - time.monotonic() > 2 else 3):
        middle = (low + high) / 2
        low, high = (low, middle) if fits(1 - middle**3) else (middle, high)
    return 1 - high**3


def _allowed(deadline: float, searches: float) -> float:
    return max(deadline - time.monotonic(), LEAST_SECONDS) / searches


def _thinned(ledger: Ledger, guess: Guess, share: float, deadline: float) -> tuple[Array, Conflicts, Guess]:
    """Nearly valid potentials on this share of the rows and 0 on the rest; and those rows' conflicts and guess."""
    order = np.argsort(-np.nan_to_num(guess.potentials[ledger.rows], nan=-1), kind="stable")
    rows = np.sort(ledger.rows[order[: math.ceil(share * len(order))]])
    conflicts, potentials = ledger.conflicts_among(rows), np.zeros(len(ledger.data))
    if not len(conflicts):
        potentials[rows] = 1
        return potentials, conflicts, guess
    estimate = Estimate(ledger, rows, conflicts)
    estimate.pool.costs = partial(rough_costs, ledger.geometry)
    settled = share == 1 and not guess.is_rough and not ledger.geometry.needs_witness(len(ledger.data.classes))
    estimate.adopt(guess, settled)
    patience = time.monotonic() + (deadline - time.monotonic()) / 5
    while not settled and estimate.explore() > FEW and (time.monotonic() < patience or estimate.is_young):
        pass
    potentials[estimate.rows] = estimate.feasible()
    return potentials, conflicts, estimate.guess()


def search_seconds(ledger: Ledger, conflicts: Conflicts, potentials: Array, allowed: float) -> float:
    """About the time of one search on an arranged graph, from a sample that gets its share of the time allowed."""
    search = Search(ledger.geometry, conflicts, np.floor(potentials * ONE))
    roots = search.prepare(Effort(climb=True, quota=1))
    list(search.from_roots(roots[-1:]))  # takes no time, except to compile
    stride = max(1, min(round(1 / SAMPLE), len(roots) // 50, math.ceil(allowed / LEAST_SAMPLE)))
    start, busy = time.monotonic(), time.process_time()
    with for_at_most(1.5 * allowed / stride):
        list(search.from_roots(np.random.default_rng(0).permutation(roots[::stride])))
    # A sample leaves cores idle that the whole search would not, so the truth lies between the two clocks.
    seconds = (time.monotonic() - start + (time.process_time() - busy) / cores()) / 2
    return seconds * max(len(roots), 1) / max(len(search.finished) - 1, 0.3)
