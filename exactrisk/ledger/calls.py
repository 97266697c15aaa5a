"""How every long call ends: with the bounds so far, whatever cut it short.

call = LongCall(time_limit, progress)
note = call.attempt(job, ledger)
return call.deliver(result_from(ledger, note))
"""

from __future__ import annotations

import logging
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Protocol, TypeVar

from exactrisk.data import Number, brief, decimal, exact, excerpt
from exactrisk.errors import InputError, Interrupted, LimitError, SolverError
from exactrisk.runtime import tick
from exactrisk.runtime.watch import Stopped, Watch

Returned = TypeVar("Returned")
Progress = Callable[[float, str, Fraction, Fraction], None]  # seconds, stage, lower, upper

PATIENCE = 15.0  # seconds before a run without a time limit says how to stop it


class Bracket(Protocol):
    @property
    def lower(self) -> Fraction: ...
    @property
    def upper(self) -> Fraction: ...


class LongCall(Watch):
    """The clock, the progress reports and the Ctrl-C of one public call. Make it first, since set-up counts too."""

    def __init__(
        self, time_limit: float | None = None, progress: Progress | None = None, gap: Number | None = None
    ) -> None:
        super().__init__(time_limit)
        if progress is not None and not callable(progress):
            raise InputError(f"progress must be a function of seconds, stage, lower and upper, not {excerpt(progress)}")
        self.progress, self.gap = progress, read_gap(gap)
        self.stop_reason: str | None = None  # as a `Result` has it
        self.bounds: Bracket | None = None  # what progress reports show; a job may point this elsewhere as it goes
        self.subject = ""  # what those bounds are of, in a call that has many
        self._reminder = PATIENCE if self.remaining == math.inf else math.inf

    def attempt(
        self,
        job: Callable[[], object],
        bounds: Bracket | None = None,
        *,
        refuse_large: bool = False,
        here: bool = False,
    ) -> str | None:
        """Run a job that stores what it proves as it goes. Returns why it was cut short, if it was.

        This returns on time while the job may still be running, so take a copy of what it stores. After a
        deadline or Ctrl-C, later attempts return at once. `refuse_large` lets a `LimitError` through.
        `here` keeps a job that needs the caller's thread in it: only its own ticks then stop it, and nothing reports.
        """
        self.bounds = self.bounds if bounds is None else bounds
        try:
            if self.is_over():
                raise Stopped
            if here:
                with self.nested():
                    job()
            else:
                self.run(job, self._report)
        except (Stopped, KeyboardInterrupt) as stop:
            if self.outer and isinstance(stop, KeyboardInterrupt):
                raise
            tick()  # inside another call's job, that call may be the one that is over
            if isinstance(stop, KeyboardInterrupt) or stop.interrupted:
                self.interrupt()
            if self._is_close() and not self.interrupted:
                self.stop_reason = "gap"
                return f"stopped as asked, since the bounds are within {brief(self.gap)} of each other"
            self.stop_reason = "interrupted" if self.interrupted else "time limit"
            return f"{Stopped(self.interrupted)} during {self.stage}"
        except (LimitError, SolverError, MemoryError) as error:
            if refuse_large and isinstance(error, LimitError):
                raise
            self.stop_reason = "solver failure" if isinstance(error, SolverError) else "size limit"
            return f"stopped during {self.stage}: {'memory limit' if isinstance(error, MemoryError) else error}"
        finally:
            self.enter(self.stage)
        return None

    def delegate(self, function: Callable[..., Returned], share: float = 1.0) -> Returned:
        """Give another long call this share of the time left. After Ctrl-C it returns its bounds so far."""
        seconds = self.remaining * share if share else 0.0
        offset, progress = self.elapsed, self.progress

        def report(elapsed: float, stage: str, lower: Fraction, upper: Fraction) -> None:
            if progress:
                progress(offset + elapsed, stage, lower, upper)

        try:
            return function(time_limit=seconds, progress=report)
        except Interrupted as stop:
            self.interrupt()
            return stop.result

    def ending(self, *notes: str | None) -> dict[str, Any]:
        """The `notes` and the `stop_reason` of a result."""
        return {"notes": tuple(filter(None, notes)), "stop_reason": self.stop_reason}

    def deliver(self, result: Returned) -> Returned:
        """The result, which after Ctrl-C is raised inside `Interrupted`."""
        if self.interrupted:
            raise Interrupted(result)
        return result

    def is_over(self) -> bool:
        return super().is_over() or self._is_close()

    def _is_close(self) -> bool:
        bounds = self.bounds
        return bool(self.gap and bounds and 0 < bounds.upper - bounds.lower <= self.gap)

    def interrupt(self) -> None:
        """After Ctrl-C nothing more is begun."""
        self.stop_reason, self.deadline = "interrupted", self.start

    @property
    def interrupted(self) -> bool:
        return self.stop_reason == "interrupted"

    def _report(self) -> None:
        bounds = self.bounds
        lower, upper = (bounds.lower, bounds.upper) if bounds else (Fraction(0), Fraction(1))
        if self.progress:
            self.progress(self.elapsed, f"{self.subject}: {self.stage}" if self.subject else self.stage, lower, upper)
        if self.elapsed >= self._reminder:
            self._reminder *= 8
            low, high = decimal(lower, 6, math.floor), decimal(upper, 6, math.ceil)
            logging.getLogger("exactrisk").warning(
                f"exactrisk: unfinished after {self.elapsed:.0f} s, and it may take far longer. Proved so far: "
                f"between {low} and {high}{self.subject and f' at {self.subject}'}. Ctrl-C stops it and keeps the "
                "bounds. To stop by itself, it needs time_limit= (--time-limit) or, in solve and curve, gap= (--gap)."
            )


def read_gap(gap: Number | None) -> Fraction:
    width = Fraction(0) if gap is None else exact(gap, "the gap")
    if width < 0:
        raise InputError(f"the gap must be 0 or more, such as 0.01, not {excerpt(gap)}")
    return width
