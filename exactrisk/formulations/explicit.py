"""An explicit program as users meet it: named, printable, solvable, extensible and exportable."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from exactrisk.data import Rationals, brief, excerpt
from exactrisk.errors import InputError
from exactrisk.formulations import optimum
from exactrisk.formulations.added import check_name, name_row, read_row
from exactrisk.formulations.base import Formulation
from exactrisk.formulations.graph import graph_of
from exactrisk.formulations.names import SHOWN, Family, Names
from exactrisk.formulations.optimum import ProgramSolution
from exactrisk.lp import files, modelling
from exactrisk.lp.program import LinearProgram, dual, slacks
from exactrisk.lp.readable import readable
from exactrisk.lp.rows import Row, with_rows
from exactrisk.results.solution import Solution
from exactrisk.runtime import PathLike, interruptible, printable, reserve
from exactrisk.text import terms


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """One program of the papers, or its dual. `lp` holds its exact data.

    Variable k of a program belongs to constraint k of its dual, and the other way round.
    """

    form: Formulation
    lp: LinearProgram
    is_dual: bool = False  # it is the defender's program
    more_variables: tuple[Family, ...] = ()  # after those of the form
    more_constraints: tuple[Family, ...] = ()
    scales: dict[str, Fraction] = field(default_factory=dict)  # what each added constraint was multiplied by
    is_changed: bool = False  # by a constraint of the user's

    @classmethod
    def of(cls, form: Formulation) -> Program:
        """The attacker's program. A budget that all moves share is one more constraint."""
        plain = cls(form, form.lp)
        if (allowance := form.geometry.threat.allowance) is None:
            return plain
        row = Row(np.arange(len(form.transport)), form.transport, "<", allowance[0])
        return plain._with_row(row, "budget", "the mean cost of the moves is within the attacker's budget")

    @cached_property
    def variables(self) -> Names:
        own = self.form.constraints if self.is_dual else self.form.variables
        return Names([*own, *self.more_variables], self.is_dual)

    @cached_property
    def constraints(self) -> Names:
        own = self.form.variables if self.is_dual else self.form.constraints
        return Names([*own, *self.more_constraints], self.is_dual)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not isinstance(value, Names)}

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
        return self._dual

    @cached_property
    def _dual(self) -> Program:
        lp, constraints = dual(self.lp), self.more_variables
        if not self.is_dual and not self.is_changed:
            lp, constraints = self.form.bound_dual(lp), (*constraints, *self.form.dual_bounds)
        other = Program(
            self.form, lp, not self.is_dual, self.more_constraints, constraints, self.scales, self.is_changed
        )
        vars(other)["_dual"] = self
        return other

    def relaxed(self) -> Program:
        """The linear program in which the potentials may lie anywhere between 0 and 1."""
        return replace(self, lp=replace(self.lp, binaries=0)) if self.deterministic else self

    def with_constraint(self, terms: Any, sense: str, rhs: Any, name: str | None = None) -> Program:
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
        constraints, variables = name_row(name, meaning, added, self.is_dual)
        return replace(
            self,
            lp=lp,
            more_variables=(*self.more_variables, *variables),
            more_constraints=(*self.more_constraints, *constraints),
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
        return interruptible(lambda: optimum.find(self))

    def convert(self, source: ProgramSolution | Solution) -> ProgramSolution:
        """Another program's solution, or a result of `solve`, in this program's variables. Nothing is solved.

        The maps lead through masses on groups and potentials on rows, lose no value, and have their results checked.
        """
        return optimum.convert(self, source)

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

    def to_pyomo(self) -> Any:
        """A `ConcreteModel` with `x[name]`, `constraints[name]` and `objective`."""
        reserve(1000 * len(self.variables) + 1000 * len(self.constraints), "the Pyomo model", "Use fewer rows.")
        name = type(self.form).__name__.lower()
        return modelling.to_pyomo(self.lp, self.variables, self.constraints, f"{name}_dual" if self.is_dual else name)

    def to_cvxpy(self) -> Any:
        """A `cvxpy.Problem`, with one vector in `var_dict` for each symbol, in the order of `variables`."""
        return modelling.to_cvxpy(self.lp, self.variables.blocks, self.constraints.blocks)

    def to_networkx(self) -> Any:
        """The conflict graph, as `conflict_graph` gives it."""
        return graph_of(self.form.geometry)

    def summary(self) -> str:
        return f"{self.title}: {len(self.variables):,} variables, {len(self.constraints):,} constraints"

    def _heading(self, path: PathLike | None = None) -> list[str]:
        lines = [f"The {self.summary()}"]
        lines += [f"{heading}: {text}" for heading, text in terms(self.form.data, self.form.geometry.threat)]
        if path is not None and files.is_negated(self.lp, path):
            lines.append("The program maximizes. This file minimizes minus its objective, as all MPS readers can.")
        return [*lines, f"risk = {self.risk_formula(path)}", *self.form.notes]

    def text(self, limit: int | None = None) -> str:
        """The program in fractions: all of it, or at most `limit` terms a sum and lines a list."""
        starts = np.cumsum([0, *(count for _, count in self.variables.blocks)])
        signs = [
            f"{symbol} {'is 0 or 1' if start < self.lp.binaries else 'free' if self.lp.free[start] else '>= 0'}"
            for (symbol, count), start in zip(self.variables.blocks, starts, strict=False)
            if count
        ]
        where = [*self.variables.examples(), *self.constraints.examples(), *islice(self.form.legend(), limit)]
        body = [*readable(self.lp, self.variables, self.constraints, limit), f"   {', '.join(signs)}"]
        return "\n".join(map(printable, [*self._heading(), "", *body, "", *where]))

    def __str__(self) -> str:
        return self.text(SHOWN)

    def __repr__(self) -> str:
        return f"<Program: {self.summary()}>"
