"""Refuse a job before it outgrows the memory."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from exactrisk.errors import LimitError

SYSTEM = Path("/")
ALWAYS_FREE = 32 << 20  # smaller requests are not worth a look at the system


def free_bytes() -> int:
    """What this process can still allocate, under the machine's, the container's and its own cap."""
    import psutil

    free = psutil.virtual_memory().available
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - process.memory_info().vms)
        free = min([free, *(cap - process.memory_info().rss for cap in _cgroup_caps())])
    return max(free, 0)


def _cgroup_caps() -> Iterator[int]:
    """The caps on this process's control group and on those around it, as containers and Slurm set them."""
    lines = (SYSTEM / "proc/self/cgroup").read_text().splitlines() if (SYSTEM / "proc/self/cgroup").exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if not controllers or "memory" in controllers.split(","):  # version 2, or version 1
            mount, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
            for folder in (own := Path(group.lstrip("/")), *own.parents):
                with suppress(OSError, ValueError):  # not mounted here, or "max"
                    yield int((SYSTEM / "sys/fs/cgroup" / mount / folder / name).read_text())


def reserve(size: float, purpose: str, remedy: str) -> None:
    """Raise `LimitError` unless `size` more bytes are free."""
    if size > ALWAYS_FREE and size > (free := free_bytes()):
        raise LimitError(
            f"memory limit: {purpose} would take {size / 1e9:.3g} GB, and {free / 1e9:.3g} GB are free. {remedy}"
        )
