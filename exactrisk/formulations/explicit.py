"""An explicit program as users meet it: named, printable, extensible and exportable; and its exact optimum."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from exactrisk.data import Dataset, Number, Rationals, brief, excerpt, integers
from exactrisk.errors import InputError, SolverError
from exactrisk.formulations.added import check_name, name_row, read_row
from exactrisk.formulations.base import Formulation, GroupMasses, support
from exactrisk.formulations.graph import graph_of
from exactrisk.formulations.names import SHOWN, Names
from exactrisk.ledger import Ledger
from exactrisk.lp import files, modelling
from exactrisk.lp.branching import best_binary, is_feasible
from exactrisk.lp.exact import solve_exactly
from exactrisk.lp.program import RELATIONS, LinearProgram, dual, dual_signs, slacks
from exactrisk.lp.readable import readable
from exactrisk.lp.rows import Row, with_rows
from exactrisk.points.atoms import Meeting, summed
from exactrisk.proof.check import Violation
from exactrisk.results.solution import Solution
from exactrisk.runtime import PathLike, interruptible, printable, reserve, tick
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.text import Fact, Record, Result, terms
from exactrisk.threats import Groups

if TYPE_CHECKING:
    import cvxpy
    import networkx
    from pyomo.environ import ConcreteModel

LARGE = 5000  # variables from which a program starts at the default method's optimum


class Program(Result):
    """One program of the papers, or its dual. `lp` holds its exact data.

    Variable k of a program belongs to constraint k of its dual, and the other way round.
    """

    form: Formulation
    lp: LinearProgram
    variables: Names
    constraints: Names
    scales: dict[str, Fraction]  # what each added constraint was multiplied by
    is_dual: bool = False  # it is the defender's program
    is_changed: bool = False  # by a constraint of the user's
    dual_of: Program | None = None  # the program that this one was derived from

    @classmethod
    def of(cls, form: Formulation) -> Program:
        """The attacker's program. A budget that all moves share is one more constraint."""
        plain = cls(form, form.lp, Names(*form.variables), Names(*form.constraints), {}, notes=tuple(form.notes))
        if (allowance := form.geometry.threat.allowance) is None:
            return plain
        row = Row(np.arange(len(form.transport)), form.transport, "<", allowance[0])
        return plain._with_row(row, "budget", "the mean cost of the moves is within the attacker's budget")

    @property
    def deterministic(self) -> bool:
        """Whether this is the integer program, whose potentials are 0 or 1."""
        return self.lp.binaries > 0

    @property
    def title(self) -> str:
        form = self.form
        title = form.integer_title if self.deterministic else form.dual_title if self.is_dual else form.title
        return f"{title}, with added constraints" if self.is_changed else title

    def dual(self) -> Program:
        """The dual, as the paper writes it. The dual's own dual is the program again."""
        if self.deterministic:
            raise InputError("an integer program has no dual; its relaxation has one: relaxed().dual()")
        return self.dual_of or self._dual

    @cached_property
    def _dual(self) -> Program:
        lp, variables, constraints = dual(self.lp), self.constraints.dual(), self.variables
        if not self.is_changed:
            lp, constraints = self.form.bound_dual(lp), constraints.plus(self.form.dual_bounds)
        return replace(
            self, lp=lp, variables=variables, constraints=constraints.dual(), is_dual=not self.is_dual, dual_of=self
        )

    def relaxed(self) -> Program:
        """The linear program in which the potentials may lie anywhere between 0 and 1."""
        return replace(self, lp=replace(self.lp, binaries=0)) if self.deterministic else self

    def with_constraint(self, terms: Mapping[str, Number], sense: str, rhs: Number, name: str | None = None) -> Program:
        """A new program with one more constraint, such as `({"m_0_1": 1, "m_0_2": -1}, "<=", "1/10")`.

        Its dual gets the variable `y_<name>`. Fractional coefficients are multiplied through to whole ones.
        """
        name = f"added_{len(self.scales)}" if name is None else name
        both = self.relaxed(), self.relaxed().dual()
        check_name(name, *(names for side in both for names in (side.variables, side.constraints)))
        row = read_row(self.variables, terms, sense, rhs)
        return replace(self._with_row(row, name, "a constraint of your own"), is_changed=True)

    def _with_row(self, row: Row, name: str, meaning: str) -> Program:
        lp, (added,) = with_rows(self.lp, [row])
        constraints, variables = name_row(name, meaning, added)
        return replace(
            self,
            lp=lp,
            variables=self.variables.plus(variables),
            constraints=self.constraints.plus(constraints),
            dual_of=None,
            scales=self.scales | {name: added.scale},
        )

    def meaning(self, name: str) -> str:
        """What a variable or a constraint says, in one line."""
        for names in (self.variables, self.constraints):
            if name in names.positions:
                return names.meaning(names.positions[name])
        raise InputError(f"the {self.title} has no variable or constraint called {excerpt(name)}")

    def risk(self, value: Fraction) -> Fraction:
        """The risk that goes with an optimal value."""
        return self.form.risk(value)

    def solve(self) -> ProgramSolution:
        """An optimal solution with its multipliers. Both are feasible, and of equal value, in exact arithmetic."""
        return interruptible(partial(_optimum, self))

    def convert(self, source: ProgramSolution | Solution) -> ProgramSolution:
        """Another program's solution, or a result of `solve`, in this program's variables. Nothing is solved.

        The maps lead through masses on groups and potentials on rows, lose no value, and have their results checked.
        """
        form = self.form
        if not isinstance(source, ProgramSolution | Solution):
            raise InputError(f"convert takes the solution of a program, or of solve; not {excerpt(source)}")
        geometry = source.geometry if isinstance(source, Solution) else source.program.form.geometry
        if geometry.threat != form.geometry.threat or not _same(geometry.data, form.data):
            raise InputError("this solution is for other data or another threat")
        if self.scales:
            raise InputError(f"convert knows no multiplier for the constraint {next(iter(self.scales))}; use solve")
        potentials = source.certificate.potentials if isinstance(source, Solution) else source.potentials
        duals = form.from_potentials(form.pooled(potentials))
        if self.deterministic:
            self.value(duals)
            return ProgramSolution(self, duals, Rationals.zeros(0))
        attacker = self.dual() if self.is_dual else self
        solution = ProgramSolution(attacker, form.from_plan(_plan_of(source)), duals)
        attacker.value(solution.values)
        attacker.dual().value(duals)
        return solution.dual() if self.is_dual else solution

    def value(self, values: Rationals) -> Fraction:
        """The objective of a feasible point. An infeasible one raises an `InputError` that names the constraint."""
        negative = (values.numerators < 0) & ~self.lp.free
        broken = values.numerators[: self.lp.binaries] % values.denominator != 0
        for wrong, rule in ((negative, "0 or more"), (broken, "0 or 1")):
            if wrong.any():
                k = int(wrong.argmax())
                raise InputError(f"{self.variables[k]} is {brief(values[k])}, but must be {rule}")
        room = slacks(self.lp, values)
        if (room.numerators < 0).any():
            k = int(np.argmax(room.numerators < 0))
            raise InputError(f"{self.constraints[k]} is broken by {brief(-room[k])}: {self.constraints.meaning(k)}")
        return self.lp.costs.dot(values)

    def write(self, path: PathLike, exact: bool = False) -> int:
        """Write an LP or MPS file, and return how many numbers were rounded; the file's header says so too.

        `exact` rounds nothing, and writes whole numbers only. An MPS file always minimizes, so a maximization
        has its objective negated; `risk_formula(path)` and the header say how the file's optimum gives the risk.
        """
        files.file_format(path)
        reserve(250 * (len(self.variables) + len(self.constraints)) + 50 * self.lp.matrix.nnz, "the file's text", "")
        comments = [*self._heading(path), *self.variables.examples(), *self.constraints.examples(), *self.form.legend()]
        return files.write(self.lp, self.variables, self.constraints, path, comments, exact)

    def risk_formula(self, path: PathLike | None = None) -> str:
        """The risk in terms of the optimum: of the program, or of the file that `write` makes of it."""
        if path is not None and files.is_negated(self.lp, path):
            return self.form.risk_formula.replace(" - ", " + ")
        return self.form.risk_formula

    def to_pyomo(self) -> ConcreteModel:
        """A `ConcreteModel` with `x[name]`, `constraints[name]` and `objective`."""
        reserve(1000 * len(self.variables) + 1000 * len(self.constraints), "the Pyomo model", "Use fewer rows.")
        name = type(self.form).__name__.lower()
        return modelling.to_pyomo(self.lp, self.variables, self.constraints, f"{name}_dual" if self.is_dual else name)

    def to_cvxpy(self) -> cvxpy.Problem:
        """A `cvxpy.Problem`, with one vector in `var_dict` for each symbol, in the order of `variables`."""
        return modelling.to_cvxpy(self.lp, self.variables.blocks, self.constraints.blocks)

    def to_networkx(self) -> networkx.Graph:
        """The conflict graph, as `conflict_graph` gives it."""
        return graph_of(self.form.geometry)

    def summary(self) -> str:
        return f"{self.title}: {len(self.variables):,} variables, {len(self.constraints):,} constraints"

    def _heading(self, path: PathLike | None = None) -> list[str]:
        lines = [f"The {self.summary()}"]
        lines += [f"{heading}: {text}" for heading, text in terms(self.form.data, self.form.geometry.threat)]
        if path is not None and files.is_negated(self.lp, path):
            lines.append("The program maximizes. This file minimizes minus its objective, as all MPS readers can.")
        return [*lines, f"risk = {self.risk_formula(path)}", *self.notes]

    def entries(self) -> Record:
        """The program in full. `matrix` lists its entries as (constraint, variable, coefficient)."""
        matrix = self.lp.matrix.tocoo()
        names = {"variables": list(self.variables), "constraints": list(self.constraints)}
        listed = {"matrix": np.column_stack([*matrix.coords, matrix.data])}
        return {"program": self.title, "risk_formula": self.risk_formula()} | names | vars(self.lp) | listed

    def facts(self) -> list[Fact]:
        statement = terms(self.form.data, self.form.geometry.threat)
        return [("Program", self.summary()), *statement, ("Risk", self.risk_formula())]

    def records(self) -> list[Record]:
        """One for each constraint."""
        sides = enumerate(zip(self.constraints, self.lp.senses, self.lp.rhs, strict=True))
        return [
            {"constraint": name, "sense": RELATIONS[sense], "rhs": rhs, "meaning": self.constraints.meaning(k)}
            for k, (name, sense, rhs) in sides
        ]

    def text(self, more: Sequence[Fact] = (), limit: int | None = None) -> str:
        """The program in fractions: all of it, or at most `limit` terms a sum and lines a list."""
        return "\n".join(map(printable, [*self._heading(), *map(": ".join, more), "", *self._body(limit)]))

    def _body(self, limit: int | None) -> list[str]:
        lp = self.lp
        signs = [
            f"{symbol} {'is 0 or 1' if span.start < lp.binaries else 'free' if lp.free[span.start] else '>= 0'}"
            for symbol, span in modelling.spans(self.variables.blocks)
        ]
        where = [*self.variables.examples(), *self.constraints.examples(), *islice(self.form.legend(), limit)]
        return [*readable(lp, self.variables, self.constraints, limit), f"   {', '.join(signs)}", "", *where]

    def __str__(self) -> str:
        return self.text(limit=SHOWN)

    def _repr_html_(self) -> str:
        body = escape("\n".join(map(printable, self._body(SHOWN))))
        return f'{super()._repr_html_()}<pre class="tex2jax_ignore mathjax_ignore">{body}</pre>'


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
        potentials = Rationals.zeros(len(form.data)).replace(form.rows, own).take(form.data.twins)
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

    @cached_property
    def objects(self) -> dict[str, Any]:
        """What the paper reads off this program alone."""
        return self.program.form.objects(self.masses, self._own(dual=True))

    def meetings(self) -> Iterator[Meeting]:
        return self.program.form.meetings(self.masses)

    def entries(self) -> Record:
        risk = None if self.program.is_changed else self.risk
        return {"program": self.program.title, "objective": self.objective, "risk": risk, "values": self.nonzero()}

    def header(self) -> Sequence[str]:
        return "variable", "value"

    def records(self) -> list[Record]:
        """The variables that are not 0."""
        return [{"variable": name, "value": value} for name, value in self.nonzero().items()]


def _offer(ledger: Ledger, plan: GroupMasses) -> None:
    groups, masses = Groups.of(plan), Rationals.of(plan.values())
    if (allowance := ledger.geometry.threat.allowance) is not None:
        # Where costs are irrational, a group's own meeting point may be a hair dearer than the one it used.
        cost = masses.dot(ledger.geometry.ceilings(groups, ledger.finder).values)
        masses *= allowance[0] / cost if cost > allowance[0] else 1
    ledger.offer_plan(groups, masses)


def _optimum(program: Program) -> ProgramSolution:
    tick("solving the program")
    form, lp = program.form, program.lp
    if program.deterministic:
        values = best_binary(lp) if program.is_changed else form.whole_optimum()
        if values is None:
            raise _infeasible(program)
        return ProgramSolution(program, values, Rationals.zeros(0))
    if program.is_dual and not program.is_changed:
        return _optimum(program.dual()).dual()
    if not program.variables:
        return ProgramSolution(program, Rationals.zeros(0), Rationals.zeros(len(lp.rhs)))
    found = _from_default_method(program) or _from_scratch(program)
    return found if program.is_changed else replace(found, duals=form.tidy(found.duals))


def _from_scratch(program: Program) -> ProgramSolution:
    try:
        vertex = solve_exactly(program.lp)
    except SolverError:
        for side in (program, program.dual()):
            if side.is_changed and not is_feasible(side.lp):
                raise _infeasible(side) from None
        raise
    duals = Rationals(vertex.duals.numerators * integers(dual_signs(program.lp)), vertex.duals.denominator)
    return ProgramSolution(program, vertex.values, duals)


def _infeasible(program: Program) -> InputError:
    return InputError(f"the {program.title}, has no feasible solution: {', '.join(program.scales)} cannot hold")


def _from_default_method(program: Program) -> ProgramSolution | None:
    """For a large program, the default method's optimum in its variables, if its own matrix confirms it.

    Irrational costs are rounded up in the program, so then it does not.
    """
    ledger = program.form.ledger
    if len(program.variables) <= LARGE or program.scales or not program.form.is_complete:
        return None
    if ledger.lower < ledger.upper:
        solve_fast(ledger)
    if ledger.lower < ledger.upper:
        return None
    tick("checking the program's optimum")
    with suppress(InputError):
        found = program.convert(Solution(ledger.certificate(), ledger.data, ledger.geometry))
        if found.objective == found.dual_objective:
            return found
    return None


def _plan_of(source: ProgramSolution | Solution) -> GroupMasses:
    if isinstance(source, ProgramSolution):
        return source.plan
    proof = source.certificate
    return summed((source.data.first_twins(proof.groups[k]), mass) for k, mass in support(proof.masses))


def _same(first: Dataset, second: Dataset) -> bool:
    return first is second or (
        np.array_equal(first.labels, second.labels)
        and list(first.weights) == list(second.weights)
        and np.array_equal(first.points.fractions(), second.points.fractions())
    )
