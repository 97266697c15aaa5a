"""A kernel answers whatever state Numba and its cache are in."""

import numba
import numpy as np
import pytest

from exactrisk.runtime.kernels import Kernel

LARGE = 1e9


def total(values):
    if values[0] < 0:
        raise ValueError("negative")
    values[0] += 1
    return values[0] + values[1]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_replaced(suffix, tmp_path):
    assert Kernel(total)(np.ones(2), steps=LARGE) == 3
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damaged := path.read_bytes()[:60])
    assert [Kernel(total)(np.ones(2), steps=LARGE) for _ in range(2)] == [3, 3]
    assert path.read_bytes() != damaged


@pytest.mark.parametrize("disabled", [False, True])
def test_a_loop_runs_once_and_keeps_its_own_errors(disabled, monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", disabled)
    kernel = Kernel(total)
    assert kernel(np.ones(2), steps=LARGE) == 3
    with pytest.raises(ValueError, match="negative"):
        kernel(-np.ones(2), steps=LARGE)
