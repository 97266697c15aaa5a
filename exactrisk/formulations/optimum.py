"""A program's exact optimum: how it is found, and what is read off it."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from exactrisk.data import Dataset, Rationals, excerpt, integers
from exactrisk.errors import InputError, SolverError
from exactrisk.formulations.base import GroupMasses, constant, support
from exactrisk.ledger import Ledger
from exactrisk.lp.branching import best_binary, is_feasible
from exactrisk.lp.exact import solve_exactly
from exactrisk.lp.program import Vertex, dual_signs, slacks
from exactrisk.points.atoms import summed
from exactrisk.proof.check import Violation
from exactrisk.results.solution import Solution
from exactrisk.runtime import tick
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.text import Record, Result
from exactrisk.threats import Groups

if TYPE_CHECKING:
    from exactrisk.formulations.explicit import Program

LARGE = 5000  # variables from which a program starts at the default method's optimum


class ProgramSolution(Result):
    """Exact values for a program's variables, and `duals` for those of its dual. An integer program has none."""

    program: Program
    values: Rationals
    duals: Rationals

    @cached_property
    def objective(self) -> Fraction:
        return self.program.lp.costs.dot(self.values)

    @cached_property
    def dual_objective(self) -> Fraction:
        return self.dual().objective

    @property
    def risk(self) -> Fraction:
        """Of the program as written, whose irrational costs are rounded up. `solve` gives proved bounds."""
        return self.program.risk(self.objective)

    @cached_property
    def slacks(self) -> Rationals:
        """The room left in each constraint."""
        return slacks(self.program.lp, self.values)

    def dual(self) -> ProgramSolution:
        return ProgramSolution(self.program.dual(), self.duals, self.values)

    def __getitem__(self, name: str) -> Fraction:
        return self.values[self.program.variables.positions[name]]

    def nonzero(self) -> dict[str, Fraction]:
        return {self.program.variables[k]: value for k, value in support(self.values)}

    def multiplier(self, name: str) -> Fraction:
        """The rate at which the optimum changes with a constraint's right side, as the constraint was given."""
        program = self.program
        if name not in program.constraints.positions:
            raise InputError(f"the {program.title} has no constraint called {excerpt(name)}")
        k, duals = program.constraints.positions[name], self.dual().values
        if k >= len(duals):  # one of the bounds that the paper adds to a dual, which cost nothing
            return Fraction(0)
        return int(dual_signs(program.lp)[k]) * duals[k] * program.scales.get(name, 1)

    def _own(self, dual: bool) -> Rationals:
        """The values of the attacker's or the defender's variables in the paper."""
        if self.program.is_changed:
            raise InputError("a program with added constraints solves another problem; read its values and its duals")
        side = self if dual == self.program.is_dual else self.dual()
        return side.values.take(slice(self.program.form.lp.matrix.shape[not dual]))

    @property
    def masses(self) -> Rationals:
        """The values of the attacker's variables."""
        return self._own(dual=False)

    @cached_property
    def plan(self) -> GroupMasses:
        """The attack, as masses on groups: a solution of (3.6)."""
        return self.program.form.to_plan(self.masses)

    @cached_property
    def potentials(self) -> Rationals:
        """g of (3.13), one a row. The checker has accepted them, and the plan."""
        form, ledger = self.program.form, self.program.form.ledger
        own = form.to_potentials(self._own(dual=True))
        own = Rationals(np.maximum(own.numerators, 0), own.denominator)
        potentials = constant(len(form.data), 0).replace(form.rows, own).take(form.data.twins)
        if not self.program.deterministic:
            _offer(ledger, self.plan)
        multiplier = Fraction(0)
        if form.geometry.threat.allowance is None:
            ledger.conflicts()
        else:
            multiplier = -(self.dual() if self.program.is_dual else self).multiplier("budget")
        for shrink in ledger.shrinks():
            with suppress(Violation):
                ledger.offer_potentials(potentials * (1 - shrink), multiplier)
                return (potentials * (1 - shrink)).reduced()
        raise SolverError(f"the checker refuses the potentials of the {self.program.title}")

    def entries(self) -> Record:
        return {"program": self.program.title, "objective": self.objective, "values": self.nonzero()}


def _offer(ledger: Ledger, plan: GroupMasses) -> None:
    groups, masses = Groups.of(plan), Rationals.of(plan.values())
    if (allowance := ledger.geometry.threat.allowance) is not None:
        # Where costs are irrational, a group's own meeting point may be a hair dearer than the one it used.
        cost = masses.dot(ledger.geometry.ceilings(groups, ledger.finder).values)
        masses *= allowance[0] / cost if cost > allowance[0] else 1
    ledger.offer_plan(groups, masses)


def find(program: Program) -> ProgramSolution:
    tick("solving the program")
    form, lp = program.form, program.lp
    if program.deterministic:
        values = best_binary(lp) if program.is_changed else form.whole_optimum()
        if values is None:
            raise _infeasible(program)
        return ProgramSolution(program, values, constant(0, 0))
    if program.is_dual and not program.is_changed:
        return find(program.dual()).dual()
    rows, count = lp.matrix.shape
    if program.is_changed or form.geometry.threat.allowance is not None:
        return _at(program, _solve_changed(program))
    if not count:
        return ProgramSolution(program, constant(0, 0), constant(rows, 0))
    if count > LARGE and form.is_complete and (found := _from_default_method(program)):
        return found
    return _at(program, solve_exactly(lp))


def _at(program: Program, vertex: Vertex) -> ProgramSolution:
    duals = Rationals(vertex.duals.numerators * integers(dual_signs(program.lp)), vertex.duals.denominator)
    return ProgramSolution(program, vertex.values, duals if program.is_changed else program.form.tidy(duals))


def _solve_changed(program: Program) -> Vertex:
    try:
        return solve_exactly(program.lp)
    except SolverError:
        for side in (program, program.dual()):
            if not is_feasible(side.lp):
                raise _infeasible(side) from None
        raise


def _infeasible(program: Program) -> InputError:
    return InputError(f"the {program.title}, has no feasible solution: {', '.join(program.scales)} cannot hold")


def _from_default_method(program: Program) -> ProgramSolution | None:
    """The default method's optimum in the program's variables, if the program's own matrix confirms it.

    Irrational costs are rounded up in the program, so then it does not.
    """
    ledger = program.form.ledger
    if ledger.lower < ledger.upper:
        solve_fast(ledger)
    if ledger.lower < ledger.upper:
        return None
    tick("checking the program's optimum")
    with suppress(InputError):
        found = convert(program, Solution(ledger.certificate(), ledger.data, ledger.geometry))
        if found.objective == found.dual_objective:
            return ProgramSolution(program, found.values, program.form.tidy(found.duals))
    return None


def convert(program: Program, source: ProgramSolution | Solution) -> ProgramSolution:
    form = program.form
    if not isinstance(source, ProgramSolution | Solution):
        raise InputError(f"convert takes the solution of a program, or of solve; not {excerpt(source)}")
    geometry = source.geometry if isinstance(source, Solution) else source.program.form.geometry
    if geometry.threat != form.geometry.threat or not _same(geometry.data, form.data):
        raise InputError("this solution is for other data or another threat")
    if program.scales:
        raise InputError(f"convert knows no multiplier for the constraint {next(iter(program.scales))}; use solve")
    potentials = source.certificate.potentials if isinstance(source, Solution) else source.potentials
    duals = form.from_potentials(form.pooled(potentials))
    if program.deterministic:
        program.value(duals)
        return ProgramSolution(program, duals, constant(0, 0))
    attacker = program.dual() if program.is_dual else program
    solution = ProgramSolution(attacker, form.from_plan(_plan_of(source)), duals)
    attacker.value(solution.values)
    attacker.dual().value(duals)
    return solution.dual() if program.is_dual else solution


def _plan_of(source: ProgramSolution | Solution) -> GroupMasses:
    if isinstance(source, ProgramSolution):
        return source.plan
    groups = source.certificate.groups
    merged = groups.renumbered(source.data.twins).sorted()
    return summed((merged[k], mass) for k, mass in support(source.certificate.masses))


def _same(first: Dataset, second: Dataset) -> bool:
    return first is second or (
        np.array_equal(first.labels, second.labels)
        and list(first.weights) == list(second.weights)
        and np.array_equal(first.points.fractions(), second.points.fractions())
    )
