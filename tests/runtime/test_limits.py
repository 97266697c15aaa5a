"""Deadlines, Ctrl-C, full memory and awkward inputs all end in proved bounds or a clear refusal."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

from exactrisk import Ball, Interrupted, Penalty, load, solve, verify
from exactrisk.runtime import files, memory, watch
from exactrisk.solvers.randomized import defence, interim
from exactrisk.solvers.randomized.columns import Master
from exactrisk.threats.groups import Groups

DATA, BALL = load("digits", per_class=40), Ball(21)


@pytest.fixture(scope="module")
def truth():
    return solve(DATA, BALL).risk


def expire_at(monkeypatch, stages):
    """Let the deadline pass as the given number of stages have begun."""
    count, enter = itertools.count(1), watch.Watch.enter

    def entering(self, stage):
        enter(self, stage)
        if next(count) == stages:
            self.deadline = 0

    monkeypatch.setattr(watch.Watch, "enter", entering)
    monkeypatch.setattr(interim, "FIRST", 0)


@pytest.mark.parametrize("stages", [1, 2, 3, 6, 12])
def test_a_deadline_in_any_stage_leaves_a_certificate_that_can_start_a_run(stages, truth, monkeypatch):
    with monkeypatch.context() as patch:
        expire_at(patch, stages)
        solution = solve(DATA, BALL, time_limit=1000)
    assert solution.status == "bounded"
    assert "time limit" in solution.notes[0]
    proof = verify(solution.certificate, DATA)
    assert proof.lower <= truth <= proof.upper
    assert stages < 2 or proof.lower > truth / 2
    assert stages < 12 or proof.lower > 0.9 * truth
    assert solve(DATA, BALL, start=solution.certificate).risk == truth


def test_ctrl_c_stops_the_program_and_keeps_the_bounds(truth, monkeypatch):
    def stall(master, progress):
        while True:
            watch.tick("stalling")

    def press(seconds, stage, lower, upper):
        if stage == "stalling":
            raise KeyboardInterrupt

    monkeypatch.setattr(Master, "optimize", stall)
    with pytest.raises(Interrupted) as stop:
        solve(DATA, BALL, progress=press)
    proof = verify(stop.value.result.certificate, DATA)
    assert truth / 2 < proof.lower <= truth <= proof.upper


def test_full_memory_gives_bounds_and_names_the_limit(truth, monkeypatch):
    monkeypatch.setattr(memory, "ALWAYS_FREE", 0)
    monkeypatch.setattr(memory, "free_bytes", lambda: 1_000_000)
    solution = solve(DATA, BALL)
    assert "memory limit" in solution.notes[0]
    assert solution.lower <= truth <= verify(solution.certificate, DATA).upper


@pytest.mark.parametrize("metric", ["l2", "linf"])
def test_a_budget_that_joins_every_pair_needs_no_conflicts(metric):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 3)), np.arange(20_000) % 100
    solution = solve(X, y, Ball(100, metric))
    assert solution.risk == Fraction(99, 100)
    assert "conflicts" not in solution.seconds


def test_thousands_of_duplicates():
    X, y = (np.repeat([[0, 0], [6, 0], [3, 4]], [5000, 4000, 3000], axis=0), np.repeat([0, 1, 2], [5000, 4000, 3000]))
    solution = solve(X, y, Ball(3))
    assert solution.risk == verify(solution.certificate, X, y).risk == Fraction(1, 2)


def test_a_hundred_thousand_features():
    X = np.kron(np.eye(4), np.ones(25_000))  # a regular simplex, with squared edges of 50,000
    assert solve(X, range(4), Ball(eps_squared=18_750)).risk == Fraction(3, 4)
    assert solve(X, range(4), Ball(eps_squared=18_749)).risk == Fraction(2, 3)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "proof.json"
    path.write_text("old")
    with pytest.raises(RuntimeError), files.atomic(path) as draft:
        draft.write_text("half")
        raise RuntimeError
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("proof.json", "old")]


@pytest.mark.parametrize("threat", [Ball(2), Penalty(100)], ids=repr)
def test_conflicts_that_do_not_fit_still_leave_a_good_attack(threat, monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 50_000_000)
    X, y = np.random.default_rng(0).normal(size=(6000, 5)), np.arange(6000) % 3
    solution = solve(X, y, threat)
    assert "memory limit" in solution.notes[0] and solution.lower > 0.4


def test_an_interim_search_that_does_not_end_is_given_up(truth, monkeypatch):
    def stall(*_, **__):
        while True:
            watch.tick()

    monkeypatch.setattr(interim, "FIRST", 0)
    monkeypatch.setattr(defence, "offer_roughly", stall)
    solution = solve(DATA, BALL)
    assert "interim bounds" in solution.seconds and solution.risk == truth


def test_many_classes_are_not_all_paired(monkeypatch):
    counts, pairs = [], Groups.pairs
    monkeypatch.setattr(Groups, "pairs", lambda groups: counts.append(np.square(groups.sizes).sum()) or pairs(groups))
    X = np.r_[np.arange(0, 6000, 10), 1]
    assert solve(X, np.arange(601) // 2, Ball(1)).risk == Fraction(1, 601)
    assert max(counts) < 10 * len(X)
