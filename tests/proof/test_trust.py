"""The trusted base: a solver's slip cannot pass for a bound, and a check enters no code outside the base."""

import inspect
import pickle
import re
import threading
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import exactrisk
from exactrisk import Ball, Box, CertificateError, FiniteSpace, Penalty, Wasserstein, load, solve
from exactrisk.data.dataset import as_dataset
from exactrisk.data.rationals import Rationals
from exactrisk.ledger.ledger import Ledger
from exactrisk.proof.bounds import ProvedBounds, carried
from exactrisk.proof.conflicts import ConflictStore
from exactrisk.proof.verify import confirm
from exactrisk.results.proof import Proof
from exactrisk.runtime.kernels import Kernel
from exactrisk.solvers.deterministic.early import Cliques

PACKAGE = Path(exactrisk.__file__).parent
THREE, ONES = load("three-points"), Rationals.of([1, 1, 1])


def test_a_solver_can_set_nothing():
    bounds = ProvedBounds(Ball(3).on(THREE))
    for name in ("attack", "defence", "lower", "upper", "geometry", "store"):
        with pytest.raises(AttributeError):
            setattr(bounds, name, getattr(bounds, name))
    offered = Rationals.of([Fraction(1, 2)] * 3)
    bounds.offer_potentials(offered)
    offered.numerators[0] = 2
    assert list(bounds.certificate().potentials) == [Fraction(1, 2)] * 3
    conflicts = bounds.store.of(bounds.geometry, np.arange(3))
    table = THREE.twins, THREE.labels, THREE.weights.numerators, THREE.points.values, bounds.geometry.metric.frame
    for array in (bounds.defence.potentials.numerators, conflicts.pairs.first, conflicts.covered, *table):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_an_observer_cannot_take_conflicts_away():
    assert len(ConflictStore().of(Ball(3).on(THREE), np.arange(3), lambda batches: batches.pop())) == 3


def test_fractions_that_would_overflow_or_change_sign_are_refused():
    for numerators, denominator in ((np.array([2**40 - 1] * 3), 2**40), (np.array([-1] * 3, object), -1)):
        with pytest.raises(TypeError):
            Rationals(numerators, denominator)
    boxed = np.array([np.int64(2**40 - 1)] * 3 + [None], object)[:3]
    with pytest.raises(CertificateError, match="can meet"):
        ProvedBounds(Ball(3).on(THREE)).offer_potentials(Rationals(boxed, 2**40))


def test_a_slip_in_the_wasserstein_solver_gives_no_bound(monkeypatch):
    adopt = Ledger.adopt_potentials
    monkeypatch.setattr(Ledger, "adopt_potentials", lambda own, penalty, price: adopt(own, penalty, price / 2))
    with pytest.raises(RuntimeError, match="slipped"):
        solve(load("iris"), Wasserstein("0.3"))


def test_bounds_are_adopted_only_from_the_same_problem():
    geometry = Ball(3).on(THREE)
    for other in (Ball(0).on(THREE), Ball(3).on(THREE.with_priors([1, 1, 2])), Cliques(geometry)):
        for adopt in (ProvedBounds.adopt_attack, ProvedBounds.adopt_potentials):
            with pytest.raises(RuntimeError, match="another problem"):
                adopt(ProvedBounds(geometry), ProvedBounds(other))
    with pytest.raises(RuntimeError, match="another problem"):
        ProvedBounds(geometry, deterministic=True).adopt_potentials(ProvedBounds(geometry))
    with pytest.raises(RuntimeError, match="deterministic"):
        ProvedBounds(geometry).offer_tree(())


@pytest.mark.parametrize(
    "other",
    [Ball(0).on(THREE), Ball(3, "l1").on(THREE), Ball(3).on(load("three-points", scale=9))],
    ids=["budget", "metric", "data"],
)
def test_the_conflicts_of_another_problem_are_not_used(other):
    store, geometry = ConflictStore(), Ball(3).on(THREE)
    assert len(store.of(other, np.arange(3))) < 3
    assert len(store.of(geometry, np.arange(3))) == 3
    store.among(other, np.arange(2))
    with pytest.raises(CertificateError, match="can meet"):
        ProvedBounds(geometry, store).offer_potentials(ONES)


def test_a_solution_takes_only_a_certificate_that_was_checked_on_its_data():
    solution = solve(THREE, Ball(3))
    for change in ({"certificate": replace(solution.certificate, upper=0)}, {"data": THREE.with_priors([1, 1, 2])}):
        with pytest.raises(RuntimeError, match="not been checked"):
            replace(solution, **change)
    assert Proof(pickle.loads(pickle.dumps(solution.certificate)), THREE).risk == Fraction(1, 2)


def test_bounds_are_carried_only_the_right_way():
    small, large = (solve(THREE, Ball(eps)).certificate for eps in ("5/2", 3))
    between = Proof(carried(THREE, Ball("11/4"), small, large), THREE)
    assert (between.lower, between.upper) == (Fraction(1, 3), Fraction(1, 2))
    for threat, attack, defence in (
        (Ball("11/4"), large, large),
        (Ball("11/4"), small, small),
        (Ball("11/4", "l1"), small, large),
        (Ball("11/4"), replace(small, lower=1), large),
    ):
        with pytest.raises(RuntimeError, match="slipped"):
            carried(THREE, threat, attack, defence)


THREATS = {  # as docs/certificate.md names them
    "linf ball": Ball(2, "linf"),
    "l2 ball": Ball(3),
    "l1 ball": Ball(5, "l1"),
    "Hamming ball": Ball(2, "hamming"),
    "cosine ball": Ball("0.03", "cosine"),
    "box": Box([2, 1, (-1, 2), 2]),
    "l2 penalty, power 2": Penalty(90),
    "l1 penalty, power 1": Penalty(30, 1, "l1"),
    "l2 penalty, power 1": Penalty(14, 1),
    "Wasserstein ball": Wasserstein(3),
    "finite space": FiniteSpace(np.abs(np.arange(9)[:, None] - np.arange(9)) / 6),
}
BASE = re.compile(r"(runtime|threats|proof)/\w+\.py|data/(dataset|exact_array|rationals)\.py")


def entered(threat):
    """The lines, as (file, number), of every function that one check calls."""
    X, calls = 1 + np.random.default_rng(0).integers(8, size=(30, 1 if threat.kind == "finite" else 4)), set()
    data = as_dataset(X, np.arange(30) % 5, categorical=threat.categorical)
    claim = solve(data, threat).certificate
    if threat.hard:  # potentials of 0 and 1 would need no search
        (ledger := Ledger(threat.on(data))).offer_attack(claim.groups, claim.masses)
        ledger.offer_potentials((claim.potentials + Rationals.of([Fraction(1, 5)] * 30)) * Fraction(1, 2))
        claim = ledger.certificate()
    threading.setprofile(lambda frame, event, _: event == "call" and calls.add(frame.f_code))
    try:
        confirm(claim, replace(data))  # in a thread of its own, on a copy that has computed nothing yet
    finally:
        threading.setprofile(None)
    own = (code for code in calls.copy() if Path(code.co_filename).is_relative_to(PACKAGE) and code.co_name[0] != "<")
    sources = ((Path(code.co_filename).relative_to(PACKAGE).as_posix(), *inspect.getsourcelines(code)) for code in own)
    return {(file, first + k) for file, lines, first in sources for k in range(len(lines))}


def is_aid(file, number):
    """Whether the line is a threat's prose, or follows the comment "No check rests on" in its class."""
    before = "\n".join((PACKAGE / file).read_text().split("\n")[:number])
    marks = re.findall(r"^class |^def |# .*No check rests on|def (?:describe|rule|flags|family)\(.*\Z", before, re.M)
    return bool(marks) and marks[-1] not in ("class ", "def ")


@pytest.mark.parametrize("name", THREATS)
def test_a_check_enters_only_the_base_and_as_much_as_the_docs_say(name, monkeypatch):
    monkeypatch.setattr(Kernel, "interprets", lambda *_: True)
    lines = entered(THREATS[name])
    assert "proof/cliques.py" in {file for file, _ in lines}
    assert sorted({file for file, _ in lines if not BASE.fullmatch(file)}) == []
    assert sorted(line for line in lines if is_aid(*line)) == []
    page = (Path(__file__).parents[2] / "docs" / "certificate.md").read_text()
    stated = re.search(rf"^\| {name} \| ([\d,]+) \|$", page, re.M)
    assert stated and int(stated[1].replace(",", "")) == pytest.approx(len(lines), rel=0.1), len(lines)
