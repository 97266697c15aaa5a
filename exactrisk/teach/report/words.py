"""What the report says about one budget."""

from __future__ import annotations

import math
import shlex
from fractions import Fraction

from exactrisk.certify.curves.budgets import budget_text
from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import significant
from exactrisk.proof.terms import terms
from exactrisk.results.solution import Solution
from exactrisk.results.style import leading, short
from exactrisk.runtime.files import PathLike
from exactrisk.teach.sums import attack_sum, potentials_sum

ENCLOSED = Fraction(1, 10**7)  # irrational costs leave a smaller gap than this in a finished run


def unsolved(solution: Solution) -> str | None:
    """A heading for bounds that are apart, unless only by the rounding of irrational costs."""
    if solution.upper - solution.lower <= (0 if solution.geometry.hard else ENCLOSED):
        return None
    return "Not solved in the time" if any("time limit" in note for note in solution.notes) else "Not solved"


def bounds(solution: Solution) -> list[dict[str, object]]:
    """The lower bound and the upper one. Long fractions are rounded outward."""
    sides = (solution.lower, math.floor, attack_sum), (solution.upper, math.ceil, potentials_sum)
    return [
        {"text": short(bound, 6, outward), "value": float(bound), **summed(solution)._asdict()}
        for bound, outward, summed in sides
    ]


def headline(solution: Solution) -> str:
    lower, upper = solution.lower, solution.upper
    if unsolved(solution):
        return f"risk between {leading(lower, 4, math.floor)} and {leading(upper, 4, math.ceil)}"
    sign = "=" if significant(lower, 4) == lower == upper else "≈"
    if lower != upper or "/" not in short(lower):
        return f"risk {sign} {leading(lower, 4)}"
    return f"risk = {short(lower)} {sign} {leading(lower, 4)}"


def meaning(solution: Solution) -> str:
    """The threat and the number, for a reader who has met neither."""
    threat = solution.threat
    loss = "error, less the attacker's cost," if threat.subtracts_cost else "error"
    low, high = leading(100 * solution.lower, 4, math.floor), leading(100 * solution.upper, 4, math.ceil)
    if unsolved(solution):
        answer = f"So far it is proved to lie between {low}% and {high}%."
    else:
        about = "" if low == high else "about "
        answer = (
            f"Here it is {about}{leading(100 * solution.lower, 4)}% of the data: the attack below holds every "
            "classifier to that, and one classifier does that well against every attack."
        )
    return (
        f"The attacker {threat.rule()}; labels stay. The optimal risk is the lowest {loss} that any classifier can "
        f"have on this data under such an attack. {answer}"
    )


def statement(solution: Solution) -> list[tuple[str, str]]:
    lower, upper = short(solution.lower, 9, math.floor), short(solution.upper, 9, math.ceil)
    if solution.status == "optimal":
        risk, status = short(solution.lower, 9), "optimal: the gap is 0, checked in exact arithmetic"
    else:
        reason = "" if unsolved(solution) else "; the gap comes from irrational costs"
        risk, status = f"between {lower} and {upper}", f"bounded: both bounds are checked in exact arithmetic{reason}"
    notes = [("Note", note) for note in solution.notes]
    return [*terms(solution.data, solution.threat), ("Optimal risk", risk), ("Status", status), *notes]


def commands(solution: Solution, source: PathLike | None) -> list[str]:
    """Two lines that prove this budget again and check the proof: for a shell if the data is a file's."""
    data, flags = solution.data, solution.threat.flags()
    if flags is not None and data.name != Dataset.name and not data.weights_given:
        file = shlex.quote(str(source or data.name))
        problem = " ".join(filter(None, [file, data.options.flags(), shlex.join(flags)]))
        return [f"exactrisk solve {problem} --certificate proof.json", f"exactrisk verify proof.json {file}"]
    weights = "" if len(set(data.weights.numerators)) == 1 else ", weights=weights"
    return [
        f'exactrisk.solve(X, y, exactrisk.{solution.threat!r}{weights}).certificate.save("proof.json")',
        f'exactrisk.verify("proof.json", X, y{weights})',
    ]


def address(solution: Solution) -> str:
    """The budget as it stands in a link."""
    return budget_text(solution.threat).split()[0]
