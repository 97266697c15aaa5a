"""What ends a long call, what it starts from, and what it leaves behind."""

import multiprocessing
import threading
import time
from fractions import Fraction
from functools import partial

import pytest

from exactrisk import Ball, CertificateError, InputError, Interrupted, Penalty, SolverError, api, load, solve, verify
from exactrisk.ledger import calls
from exactrisk.ledger.calls import LongCall
from exactrisk.runtime import memory
from exactrisk.runtime.watch import current, for_at_most, tick

IRIS = load("iris")
LOW, MIDDLE, HIGH = (Ball(eps, "linf") for eps in (0.15, 0.2, 0.25))


def stall(*_):
    while True:
        tick("stalling")
        time.sleep(0.01)


def press(*_):
    raise KeyboardInterrupt


@pytest.fixture(scope="module")
def ends():
    return [solve(IRIS, LOW), solve(IRIS, HIGH)]


def test_a_failing_solver_keeps_the_bounds(ends, monkeypatch):
    def fail(*_):
        raise SolverError("HiGHS gave up")

    monkeypatch.setattr(api, "solve_fast", fail)
    solution = solve(IRIS, MIDDLE, start=ends)
    assert "HiGHS gave up" in solution.notes[0]
    proof = verify(solution.certificate, IRIS)
    assert (proof.threat, proof.lower, proof.upper) == (MIDDLE, Fraction(7, 150), Fraction(19, 150))


def test_a_gap_stops_the_run_as_soon_as_it_is_reached(ends, monkeypatch):
    monkeypatch.setattr(api, "solve_fast", stall)
    solution = solve(IRIS, MIDDLE, start=ends, gap=0.08)
    assert solution.upper - solution.lower == Fraction(2, 25) and "within 2/25" in solution.notes[0]
    assert "time limit" in solve(IRIS, MIDDLE, start=ends, gap=0.079, time_limit=0.3).notes[0]
    with pytest.raises(InputError, match="gap"):
        solve(IRIS, MIDDLE, gap=-1)


@pytest.mark.parametrize("threats", [(LOW, MIDDLE, HIGH), (Penalty(0.1), Penalty(0.2), Penalty(0.3))], ids=repr)
def test_starts_of_any_budget_never_change_the_answer(threats):
    solutions = [solve(IRIS, threat) for threat in threats]
    for solution in solutions:
        for start in solutions:
            assert solve(IRIS, solution.threat, start=start.certificate).risk == solution.risk


def test_starts_that_do_not_fit(ends):
    for threat in (Ball(0.2), Penalty(1, 2, "linf")):
        with pytest.raises(InputError, match="another threat"):
            solve(IRIS, threat, start=ends)
    with pytest.raises(InputError, match="start takes"):
        solve(IRIS, MIDDLE, start=3)
    with pytest.raises(CertificateError):
        solve(load("wine"), MIDDLE, start=ends)


def test_a_run_without_a_limit_says_how_to_stop_it(monkeypatch, caplog):
    monkeypatch.setattr(api, "solve_fast", stall)
    monkeypatch.setattr(calls, "PATIENCE", 0)
    solve(IRIS, MIDDLE, time_limit=0.3)
    assert not caplog.text
    with pytest.raises(Interrupted):
        solve(IRIS, MIDDLE, progress=lambda *_: caplog.text and press())
    assert all(part in caplog.text for part in ("between 0 and 0.666667", "Ctrl-C", "time_limit", "--gap"))


def test_ctrl_c_in_one_part_ends_the_others_and_keeps_their_results(monkeypatch):
    call = LongCall(progress=press)
    first = LongCall().delegate(partial(solve, IRIS, LOW))
    monkeypatch.setattr(api, "solve_fast", stall)
    parts = [first, *(call.delegate(partial(solve, IRIS, threat), 1 / 2) for threat in (MIDDLE, HIGH))]
    with pytest.raises(Interrupted) as stop:
        call.deliver(parts)
    assert [part.status for part in stop.value.result] == ["optimal", "bounded", "bounded"]


def test_ctrl_c_reaches_compiled_loops_in_a_timed_block():
    halted = threading.Event()

    def job():
        with for_at_most(1000):
            while not current().halt[0]:
                time.sleep(0.01)
            halted.set()

    assert "interrupted" in LongCall(progress=press).attempt(job)
    assert halted.wait(30)


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="forks")
def test_a_fork_inherits_no_lock_of_an_abandoned_job():
    lock = threading.Lock()  # as importing and compiling hold them

    def job():
        with lock:
            time.sleep(0.5)

    assert "time limit" in LongCall(0.1).attempt(job)
    child = multiprocessing.get_context("fork").Process(target=lambda: exit(lock.locked()))
    child.start()
    child.join()
    assert child.exitcode == 0


@pytest.mark.parametrize(
    ("line", "cap"), [("4:memory:/slurm/job", "memory/slurm/memory.limit_in_bytes"), ("0::/pod", "memory.max")]
)
def test_the_caps_of_both_versions_of_control_groups(line, cap, tmp_path, monkeypatch):
    for name, text in {"proc/self/cgroup": f"3:cpu:/\n{line}\n", f"sys/fs/cgroup/{cap}": "1000\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "SYSTEM", tmp_path)
    assert list(memory._cgroup_caps()) == [1000]
