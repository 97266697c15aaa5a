"""The programs of the two papers, written out in full. One file builds each."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

from exactrisk.data import Rationals, one_of, whole_number
from exactrisk.errors import InputError
from exactrisk.formulations.barycenter import Barycenter
from exactrisk.formulations.base import IN_FULL, LIMIT, Formulation
from exactrisk.formulations.deterministic import Pairwise
from exactrisk.formulations.explicit import Program, ProgramSolution
from exactrisk.formulations.lifted import Lifted
from exactrisk.formulations.mot import Mot
from exactrisk.formulations.multimarginal import Multimarginal
from exactrisk.formulations.strassen import Strassen
from exactrisk.formulations.stratified import Stratified
from exactrisk.ledger import Ledger
from exactrisk.runtime import current, for_at_most, interruptible, tick
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.threats import Data, Labels, Priors, Threat, Weights, problem, takes_dataset

FORMS: dict[str, type[Formulation]] = {
    "barycenter": Barycenter,
    "stratified": Stratified,
    "multimarginal": Multimarginal,
    "lifted": Lifted,
    "mot": Mot,
    "strassen": Strassen,
}
QUICK = 1.0  # seconds for the default method's bounds, before a program without a time limit is built


class Optima(NamedTuple):
    """What an explicit method adds to the `details` of its solution, beside the `objects` of `primal`."""

    program: Program
    primal: ProgramSolution
    dual: ProgramSolution
    potentials: Rationals  # to read them is to have the checker look at both sides


@takes_dataset
def program(
    X: Data,
    y: Labels = None,
    threat: Threat | None = None,
    *,
    method: str = "multimarginal",
    deterministic: bool = False,
    weights: Weights = None,
    priors: Priors = None,
    prune: bool | None = None,
    limit: int = LIMIT,
) -> Program:
    """One program of the papers, written out, to read, solve, extend, export or hand to another solver.

    With `deterministic` it is the integer program of the best classifier that does not randomize.
    Under a penalty, `prune` leaves out the groups and moves that are too dear to help the attacker, which
    keeps the optimum. By default that is done for large programs and huge costs only. A program with more than
    `limit` variables is refused.
    """
    data, threat = problem(X, y, threat, weights, priors)
    one_of(method, FORMS, "an explicit program's method")
    if deterministic and method != "multimarginal":
        raise InputError(f"the {method} program is over randomized classifiers; leave out the method")
    whole_number(limit, "the limit", 1)

    def build() -> Program:
        ledger = Ledger(threat.on(data))
        if not deterministic:
            return Program.of(FORMS[method](ledger, limit, prune))
        relaxed = Program.of(Pairwise(ledger, limit)).dual()
        return replace(relaxed, lp=replace(relaxed.lp, binaries=len(ledger.rows)))

    return interruptible(build)


def solve_explicitly(ledger: Ledger, method: str) -> Optima:
    """Build and solve one program. The default method has a short turn first, so that a deadline leaves good bounds."""
    small = (len(ledger.rows) + 1) ** len(ledger.data.classes) <= IN_FULL  # the largest of its programs
    if not small and ledger.geometry.threat.allowance is None:
        remaining = current().remaining
        with for_at_most(QUICK if remaining == math.inf else min(remaining / 3, 10 * QUICK)):
            solve_fast(ledger)
    tick("building the program")
    return prove(Program.of(FORMS[method](ledger)))


def prove(built: Program) -> Optima:
    """Solve the attacker's program, and offer its attack and its potentials to `built.form.ledger`."""
    primal = built.solve()
    tick("checking")
    return Optima(built, primal, primal.dual(), primal.potentials)
