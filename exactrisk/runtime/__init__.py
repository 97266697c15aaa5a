"""Compilation, threads, deadlines, memory and files. Nothing here knows the mathematics."""

from exactrisk.runtime.blocks import blocks
from exactrisk.runtime.files import PathLike, atomic, write_text
from exactrisk.runtime.kernels import Kernel
from exactrisk.runtime.memory import reserve
from exactrisk.runtime.quoting import printable
from exactrisk.runtime.watch import current, for_at_most, in_threads, interruptible, tick

__all__ = [
    "Kernel",
    "PathLike",
    "atomic",
    "blocks",
    "current",
    "for_at_most",
    "in_threads",
    "interruptible",
    "printable",
    "reserve",
    "tick",
    "write_text",
]
