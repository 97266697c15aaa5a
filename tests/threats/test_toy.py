"""A threat that the package has never heard of passes through every public call, or is refused by name."""

import pickle
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from toy import Brighten

import exactrisk as er

# The rows lie on two lines along which the attacker moves. So the free threat is a box on these coordinates,
# and the priced one a finite space.
ALONG, LINE = np.array([1, 2, 3, 5, 6, 9]), np.array([0, 0, 0, 4, 4, 0])
X, Y, TWO = np.column_stack([ALONG, ALONG, ALONG + LINE]), list("abcaba"), list("abaaba")
FREE, PRICED = Brighten(1), Brighten(2, price="1/4")


def familiar(threat):
    """The same problem under a threat of the package."""
    if threat.hard:
        return np.column_stack([ALONG, LINE]), er.Box([(0, 1), 0], threat.budget)
    rises = np.where(LINE[:, None] == LINE, ALONG - ALONG[:, None], -1)
    costs = np.where((rises >= 0) & (rises <= threat.budget), rises.astype(object) * threat.price, None)
    return np.arange(len(X)), er.FiniteSpace(costs)


def constant(points):
    return ["a"] * len(points)


def written(write, path):
    write(path)
    return path.read_text()


def attained(solution):
    attack = solution.attack
    chances = solution.classifier.predict_proba(attack.points)
    own = chances[np.arange(len(attack)), solution.data.labels[attack.sources]]
    return round(attack.masses @ (1 - own - attack.costs), 9)


ANSWERS = {
    "solve": lambda X, t: er.solve(X, Y, t).risk,
    "saddle point": lambda X, t: attained(er.solve(X, Y, t)),
    "verify": lambda X, t: er.verify(er.solve(X, Y, t).certificate.to_json(), X, Y).risk,
    "pickle": lambda X, t: pickle.loads(pickle.dumps(er.solve(X, Y, t))).risk,
    **{
        method: lambda X, t, method=method: er.solve(X, TWO, t, method=method).risk
        for method in ("barycenter", "stratified", "multimarginal", "lifted", "mot", "strassen")
    },
    "deterministic": lambda X, t: er.solve(X, Y, t, deterministic=True).risk,
    "truncation": lambda X, t: er.truncation(X, Y, t).bounds,
    "cross_entropy": lambda X, t: round(float(er.cross_entropy(X, Y, t).upper), 6),
    "tradeoff": lambda X, t: er.tradeoff(X, TWO, t).vertices,
    "population_bound": lambda X, t: er.population_bound(er.solve(X, Y, t)).lower,
    "audit": lambda X, t: er.audit(constant, X, Y, t, adversarial=X).lower,
    "OptimalClassifier": lambda X, t: er.OptimalClassifier(t).fit(X, Y).solution_.risk,
    "sinkhorn": lambda X, t: round(float(er.sinkhorn(X, Y, t, reg=0.01).lower), 2),
    "conflict_graph": lambda X, t: sorted(er.conflict_graph(X, Y, t).edges),
}
SHOWN = {
    "program": lambda t, folder: written(er.program(X, Y, t).write, folder / "toy.lp"),
    "explain": lambda t, folder: er.explain(X, Y, t),
    "compare": lambda t, folder: er.compare(X, Y, t, reg=0.1),
    "sweep": lambda t, folder: er.sweep(X, Y, [t], pairs=True),
    "report": lambda t, folder: written(partial(er.report, er.curve(X, Y, [t])), folder / "toy.html"),
    "plot": lambda t, folder: er.solve(X, Y, t).plot().get_title(),
}


def outcome(call, X, threat):
    try:
        return call(X, threat)
    except er.InputError as error:
        assert threat.describe() in str(error)
        return "refused"


@pytest.mark.parametrize("threat", [FREE, PRICED], ids=["free", "priced"])
@pytest.mark.parametrize("name", ANSWERS)
def test_it_gets_the_answer_of_a_familiar_threat(name, threat):
    answer = outcome(ANSWERS[name], X, threat)
    assert answer == outcome(ANSWERS[name], *familiar(threat))
    assert answer != "refused" or not threat.hard


@pytest.mark.parametrize("name", SHOWN)
def test_it_is_shown_by_name(name, tmp_path):
    assert "brightening" in str(SHOWN[name](FREE, tmp_path))


def test_it_has_a_curve():
    risks = [solution.risk for solution in er.curve(X, Y, [0, 1, 2], threat=FREE)]
    assert risks == [0, Fraction(1, 3), Fraction(1, 2)]


def test_what_needs_more_than_its_moves_refuses_it_by_name(tmp_path):
    for call in (
        lambda: er.curve(X, Y, threat=FREE),
        lambda: er.breakpoints(X, Y, threat=FREE),
        lambda: er.threshold(X, Y, accuracy=0.8, threat=FREE),
        lambda: er.bundle(er.solve(X, Y, FREE).certificate, X, Y, folder=tmp_path),
        lambda: er.FiniteSpace.from_distances([[0]], FREE),
    ):
        with pytest.raises(er.InputError, match=r"[Bb]righten"):
            call()
