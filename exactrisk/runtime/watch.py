"""Deadlines, Ctrl-C and threads.

A long job runs in a thread of its own while the caller only waits, so the caller is back on time
whatever the job is doing. The job learns that it is no longer wanted at its next `tick`.
"""

import contextvars
import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from fractions import Fraction
from functools import partial
from typing import Any, TypeVar

import numpy as np

from exactrisk.errors import InputError

Item = TypeVar("Item")
Returned = TypeVar("Returned")


class Stopped(Exception):
    """The time is up, or the user pressed Ctrl-C."""

    def __init__(self, interrupted: bool = False) -> None:
        super().__init__("interrupted" if interrupted else "time limit reached")
        self.interrupted = interrupted


class Watch:
    """The clock of one call. It starts when it is made; one made inside a job also stops with that job."""

    def __init__(self, time_limit: float | None = None) -> None:
        self.outer: Watch | None = _current.get(None)
        self.start = time.monotonic()
        self.deadline: float = min(self.start + _seconds(time_limit), self.outer.deadline if self.outer else math.inf)
        self.halt = np.zeros(1, np.uint8)  # compiled loops poll this flag
        self.gap: Fraction = self.outer.gap if self.outer else Fraction(0)  # bounds this close are enough
        self.stage = "starting"
        self.stage_seconds: dict[str, float] = {}
        self._stage_start = self.start
        self._inner: set[Watch] = set()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.start

    @property
    def remaining(self) -> float:
        return max(0.0, self.deadline - time.monotonic())

    def is_over(self) -> bool:
        return bool(self.halt[0] or not self.remaining or (self.outer and self.outer.is_over()))

    def stop(self) -> None:
        self.halt[0] = 1
        for inner in list(self._inner):
            inner.stop()

    def enter(self, stage: str) -> None:
        """Name the stage that starts now, for progress reports and benchmarks."""
        now = time.monotonic()
        self.stage_seconds[self.stage] = self.stage_seconds.get(self.stage, 0.0) + now - self._stage_start
        self.stage, self._stage_start = stage, now
        if self.outer:
            self.outer.enter(stage)

    def run(self, job: Callable[[], Returned], heartbeat: Callable[[], None] | None = None) -> Returned:
        """The job's result. Raises `Stopped` at the deadline or on Ctrl-C.

        HiGHS keeps its scheduler per thread, so a fresh thread also shields it from a fork.
        """
        if self.outer:
            with self.nested():
                return _ticked(job)
        context = contextvars.copy_context()
        context.run(_current.set, self)
        pool = ThreadPoolExecutor(1, "exactrisk")
        future = pool.submit(context.run, _ticked, job)
        try:
            while wait([future], min(0.2, self.remaining)).not_done:
                if self.is_over():
                    raise Stopped
                if heartbeat:
                    heartbeat()
            return future.result()
        except KeyboardInterrupt:
            raise Stopped(interrupted=True) from None
        finally:
            pool.shutdown(wait=False)
            if not future.done():
                self.stop()
                _abandoned.add(future)
                future.add_done_callback(_abandoned.discard)

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Time a block in this very thread, so that nothing of it is still running afterwards."""
        siblings = self.outer._inner if self.outer else set()
        alarm, token = threading.Timer(min(self.remaining, threading.TIMEOUT_MAX), self.stop), _current.set(self)
        alarm.name = "exactrisk alarm"
        try:
            siblings.add(self)
            alarm.start()
            yield
        finally:
            alarm.cancel()
            siblings.discard(self)
            _current.reset(token)

    @contextmanager
    def until_over(self) -> Iterator[None]:
        """Likewise, but leave the block quietly once this watch is over, and let the job around it go on."""
        with suppress(Stopped), self.nested():
            yield
        tick()


def _seconds(time_limit: float | None) -> float:
    try:
        seconds = math.inf if time_limit is None else float(time_limit)
    except (TypeError, ValueError):
        seconds = math.nan
    if not seconds >= 0:
        raise InputError(f"the time limit must be a number of seconds, 0 or more, not {time_limit!r}")
    return seconds


_current: contextvars.ContextVar[Watch] = contextvars.ContextVar("watch")
_abandoned: set[Future[Any]] = set()

if hasattr(os, "register_at_fork"):
    # An abandoned job may be importing or compiling. A child would inherit its locks, held for ever.
    os.register_at_fork(before=lambda: _current.get(None) or wait(list(_abandoned)))


def current() -> Watch:
    """The watch of the running job, or one without a deadline."""
    return _current.get(None) or Watch()


def tick(stage: str | None = None) -> None:
    """Raise `Stopped` if the running job is no longer wanted; otherwise note the stage, if given."""
    watch = _current.get(None)
    if watch is not None:
        if watch.is_over():
            raise Stopped
        if stage is not None:
            watch.enter(stage)


def _ticked(job: Callable[[], Returned]) -> Returned:
    tick()
    return job()


def for_at_most(seconds: float) -> AbstractContextManager[None]:
    """Leave the block quietly after this long, and let the job go on."""
    return Watch(seconds).until_over()


def interruptible(job: Callable[[], Returned], time_limit: float | None = None) -> Returned:
    """Run a job that has no partial answer, so that Ctrl-C reaches the caller at once. A deadline raises `Stopped`."""
    if _current.get(None) is not None:
        return job()
    try:
        return Watch(time_limit).run(job)
    except Stopped as stop:
        raise KeyboardInterrupt if stop.interrupted else stop from None


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[Item], Returned], items: Iterable[Item]) -> list[Returned]:
    """`work` on each item, in order, on all cores. The work should release the GIL."""
    jobs = [(contextvars.copy_context(), partial(work, item)) for item in items]
    if len(jobs) < 2:
        results = [_ticked(job) for _, job in jobs]
    else:
        with ThreadPoolExecutor(cores(), "exactrisk") as pool:
            results = list(pool.map(lambda both: both[0].run(_ticked, both[1]), jobs))
    tick()  # a loop that saw the halt flag returned early: its result must not be used
    return results
