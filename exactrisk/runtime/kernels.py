"""Loops that are written once, and run as plain Python on small jobs and through Numba on large ones.

Importing Numba and compiling take longer than a small problem does, so neither happens until a
job is worth it.
"""

import hashlib
import inspect
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any

Loop = Callable[..., Any]

SMALL_JOB = 150_000  # inner steps that the interpreter takes in about a tenth of a second
PATIENCE = 1.0  # seconds that a kernel may spend interpreted, over all its calls
HASTE = 20  # both shrink by this factor once some kernel is compiled, since Numba's start is then paid for


class Kernel:
    """A function in Numba's subset of Python.

    `helpers` supply or replace the global functions that it calls, and are compiled with it.
    `reorder` lets the compiler reorder sums, for loops whose error bound holds in any order.
    `inline` pastes one-line helpers in before typing, without which sums of bytes are not vectorized.
    """

    _haste = 1

    def __init__(self, loop: Loop, *, reorder: bool = False, inline: bool = False, **helpers: Loop) -> None:
        self._loop = loop
        self._interpreted = _link(loop, helpers, lambda helper: helper)
        self._helpers = helpers
        self._reorder, self._inline = reorder, inline
        self._compiled: Any = None
        self._seconds = 0.0
        self._lock = threading.Lock()

    def interprets(self, steps: float) -> bool:
        """Whether a job of about this many inner steps is left to the interpreter."""
        small = steps * self._haste <= SMALL_JOB and self._seconds * self._haste < PATIENCE
        return not steps or (small and self._compiled is None)

    def __call__(self, *arguments: Any, steps: float) -> Any:
        if self.interprets(steps):
            start = time.perf_counter()
            result = self._interpreted(*arguments)
            self._seconds += time.perf_counter() - start
            return result
        import numba

        with self._lock:
            compiled = self._compiled = self._compiled or self._jit(cache=True)
            Kernel._haste = HASTE
        try:
            return compiled(*arguments)
        except Exception as error:
            ran = isinstance(compiled, FunctionType) or tuple(map(numba.typeof, arguments)) in compiled.signatures
            if ran and not isinstance(error, OSError):
                raise  # the loop itself failed, compiled or under NUMBA_DISABLE_JIT
        # The cache is damaged, or its disk is full. Empty it for the next process, and do without.
        with suppress(OSError):
            self._jit(cache=True).recompile()
        self._compiled = self._jit(cache=False)
        return self._compiled(*arguments)

    def _jit(self, cache: bool) -> Any:
        import numba
        from numba.extending import register_jitable

        njit: Any = partial(numba.njit, error_model="numpy")
        # A helper under `njit` would be compiled once more for each constant that it is called with.
        shared: Any = register_jitable(error_model="numpy", forceinline=True)
        prepare = njit(inline="always") if self._inline else shared
        loop = _link(self._loop, self._helpers, prepare)
        # Numba's cache is keyed by name, and would not notice a different helper.
        sources = "".join(map(inspect.getsource, self._helpers.values()))
        loop.__qualname__ += "_" + hashlib.sha256(sources.encode()).hexdigest()[:12]
        fast = {"reassoc", "contract", "nnan", "nsz"} if self._reorder else False
        try:
            return njit(nogil=True, fastmath=fast, cache=cache)(loop)
        except RuntimeError:  # no folder is writable: compile in each process
            return njit(nogil=True, fastmath=fast)(loop)


def _link(loop: Loop, helpers: dict[str, Loop], prepare: Callable[[Loop], Loop]) -> FunctionType:
    """A copy of the loop, in which each helper's name means a prepared copy of that helper."""

    def copy(function: Loop) -> FunctionType:
        return FunctionType(function.__code__, dict(function.__globals__), function.__name__)

    main, copies = copy(loop), {name: copy(helper) for name, helper in helpers.items()}
    prepared = {name: prepare(helper) for name, helper in copies.items()}
    for function in (main, *copies.values()):
        function.__globals__.update(prepared)
    return main
