"""What the report says about one budget."""

from __future__ import annotations

import math
import shlex

from exactrisk.data import Dataset, significant
from exactrisk.results.solution import Solution
from exactrisk.runtime import PathLike
from exactrisk.teach.sums import attack_sum, potentials_sum
from exactrisk.text import budget_text, is_settled, short
from exactrisk.text.numbers import leading


def unsolved(solution: Solution) -> str | None:
    """A heading for bounds that are apart, unless only by the rounding of irrational costs."""
    if solution.status == "optimal" or (not solution.geometry.hard and is_settled(solution.lower, solution.upper)):
        return None
    return "Not solved in the time" if solution.stop_reason == "time limit" else "Not solved"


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
