"""A long crossover, in a process of its own: it holds Python's lock throughout, so no deadline could be kept."""

from __future__ import annotations

import logging
import os
import pickle
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from exactrisk.data import Array
from exactrisk.lp.highs import Model
from exactrisk.runtime import tick


def basis_from_elsewhere(program: tuple[Any, Array, Array], point: tuple[Array, Array, Array]) -> Array | None:
    """The basis of `Model(*program).cross_over(*point)`, or None if that fails. A process that fails is logged."""
    try:
        return pickle.loads(_answer_to(pickle.dumps((program, point))))
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        logging.getLogger("exactrisk").warning(f"exactrisk: the crossover failed, so a slower method goes on: {error}")
        return None


def _answer_to(message: bytes) -> bytes:
    command, environment = [sys.executable, "-P", "-m", __name__], os.environ | {"PYTHONPATH": _search_path()}
    with TemporaryFile() as request:
        request.write(message)
        request.seek(0)
        pipes: dict[str, Any] = {"stdin": request, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, env=environment, **pipes) as child:
            try:
                while child.returncode is None:
                    tick()
                    with suppress(subprocess.TimeoutExpired):
                        answer, complaint = child.communicate(timeout=0.1)
            finally:
                child.kill()
    if child.returncode:
        raise ChildProcessError(f"exit status {child.returncode}. {complaint.decode(errors='replace')[-1000:]}")
    return answer


def _search_path() -> str:
    """This process's own, without the working folder, whose files must not stand in for modules."""
    home = str(Path(__file__).resolve().parents[2])  # of the package, which may well be that folder
    importable = [os.path.realpath(path) for path in sys.path if isinstance(path, str)]  # Python skips the rest too
    others = [path for path in importable if path != os.path.realpath(".")]
    return os.pathsep.join([sysconfig.get_path("stdlib"), *([] if home in others else [home]), *others])


if __name__ == "__main__":
    program, point = pickle.load(sys.stdin.buffer)
    model = Model(*program)
    crossed = model.cross_over(*point) and model.run(simplex_strategy=4)
    pickle.dump(model.basis() if crossed else None, sys.stdout.buffer)
