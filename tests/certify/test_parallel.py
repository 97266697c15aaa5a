"""Threads, worker processes and a cluster give what one call after another gives."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import joblib
import pytest
from dask.distributed import Client, LocalCluster

from exactrisk import Ball, Box, InputError, Interrupted, load, solve, sweep, verify
from exactrisk.cli import main

BUDGETS = (15, 16, 17, 16)
IRIS, BALLS = load("iris"), [Ball(0.25, "linf"), Ball(2, "linf")]


def certificate(eps):
    return solve(load("digits"), Ball(eps)).certificate.to_json()


@pytest.fixture(scope="module")
def alone():
    return list(map(certificate, BUDGETS))


def test_threads_do_not_disturb_each_other(alone):
    with ThreadPoolExecutor(5) as pool:
        hurried = pool.submit(solve, load("digits"), Ball(21), time_limit=0.05)
        assert list(pool.map(certificate, BUDGETS, timeout=120)) == alone
        assert hurried.result().status == "bounded"


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
@pytest.mark.parametrize("start", [way for way in multiprocessing.get_all_start_methods() if way != "forkserver"])
def test_worker_processes_after_a_solve_in_the_parent(alone, start):
    with ProcessPoolExecutor(2, multiprocessing.get_context(start)) as pool:
        assert list(pool.map(certificate, BUDGETS, timeout=120)) == alone


def test_a_sweep_equals_separate_solves():
    runs = sweep(IRIS.X, IRIS.y, BALLS, pairs=True, n_jobs=2)
    assert len(runs) == 6
    for run in runs:
        assert run.lower == run.upper == solve(load("iris", classes=run.classes), run.threat).risk
        assert verify(run.certificate, "iris").lower == run.lower


def test_resamples_are_seeded_and_keep_the_class_weights():
    runs = sweep(IRIS, BALLS[:1], resamples=6, priors=[1, 2, 3], n_jobs=1)
    assert len({run.lower for run in runs}) > 1
    assert runs.records() == sweep(IRIS, BALLS[:1], resamples=6, priors=[1, 2, 3], n_jobs=1).records()
    for run in runs:
        data = run.data
        assert [6 * share for share in data.class_weights] == [1, 2, 3]
        assert verify(run.certificate, data).upper == run.upper


def test_a_dask_cluster_with_two_workers():
    expected = sweep(IRIS, BALLS, pairs=True, resamples=2, n_jobs=1).records()
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        assert sweep(IRIS, BALLS, pairs=True, resamples=2).records() == expected
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0


def test_bad_sweeps():
    for changes in ({"threats": []}, {"threats": [0.1]}, {"resamples": -1}, {"time_limit": -1}, {"n_jobs": 0}):
        with pytest.raises(InputError):
            sweep(IRIS, **{"threats": BALLS} | changes)


def test_labels_stay_text_in_a_spreadsheet(tmp_path, capsys):
    (tmp_path / "data.csv").write_text("x,label\n0,=1+1\n1,@b\n")
    assert main(["sweep", str(tmp_path / "data.csv"), "--eps", "1", "--pairs", "--jobs", "1", "--csv"]) == 0
    assert capsys.readouterr().out.splitlines()[1].startswith("'=1+1,'@b,")


@pytest.mark.parametrize("backend", ["sequential", "threading", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_ctrl_c_keeps_the_runs_that_had_ended(backend):
    def press(seconds, stage, lower, upper):
        if "2 of 6" in stage:
            raise KeyboardInterrupt

    with joblib.parallel_config(backend=backend), pytest.raises(Interrupted) as stop:
        sweep(IRIS, BALLS, pairs=True, n_jobs=2, progress=press)
    runs = stop.value.result
    assert [verify(run.certificate, run.data).risk for run in runs] == [run.risk for run in runs]
    assert len(runs) == 2 and "4 of 6 runs are missing" in repr(runs)


def test_pairs_and_resamples_of_a_mixed_table():
    box = Box({"bill_length_mm": 20, "*": 500, "island": "any", "sex": "any"}, attacked=["Adelie"])
    runs = sweep(load("penguins", per_class=15, mixed=True), [box], pairs=True, resamples=1, n_jobs=1)
    assert [verify(run.certificate, run.data).risk > 0 for run in runs][::2] == [True, False]
