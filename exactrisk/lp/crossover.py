"""A long crossover, in a process of its own: it holds Python's lock throughout, so no deadline could be kept."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any

from exactrisk.data.rationals import Array
from exactrisk.lp.highs import Model
from exactrisk.runtime.watch import tick


def basis_from_elsewhere(program: tuple[Any, Array, Array], point: tuple[Array, Array, Array]) -> Array | None:
    """The basis of `Model(*program).cross_over(*point)`, or None if that fails."""
    command, message = [sys.executable, "-m", __name__], pickle.dumps((program, point))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with suppress(OSError), subprocess.Popen(command, env=environment, **pipes) as child:
        try:
            assert child.stdin
            child.stdin.write(message)
            while True:
                tick()
                with suppress(subprocess.TimeoutExpired):
                    answer = child.communicate(timeout=0.1)[0]
                    return None if child.returncode else pickle.loads(answer)
        finally:
            child.kill()
    return None


if __name__ == "__main__":
    program, point = pickle.load(sys.stdin.buffer)
    model = Model(*program)
    crossed = model.cross_over(*point) and model.run(simplex_strategy=4)
    pickle.dump(model.basis() if crossed else None, sys.stdout.buffer)
