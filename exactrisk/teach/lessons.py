"""The course as notebooks. Each lesson is a script in models/, which is read here and never run."""

from __future__ import annotations

import ast
from pathlib import Path

from exactrisk.errors import InputError
from exactrisk.runtime import PathLike, write_text

# A wheel holds the folder inside the package, and a checkout beside it.
FOLDER = next(home / "models" for home in Path(__file__).parents[1:3] if any(home.glob("models/00_*.py")))
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
BLANK_VALUE = 'answer = ...  # write your answer here\nassert answer is not ..., "this exercise has no answer yet"'
BLANK_BODY = '    raise NotImplementedError("this exercise has no answer yet")  # write your answer here'


def write_lessons(folder: PathLike) -> list[Path]:
    """Write each lesson as a notebook, to `folder`/student with the answers blanked and to `folder`/teacher.

    A notebook that is there already and differs may hold someone's work. Then nothing is written.
    """
    notebooks = {
        Path(folder, reader, f"{script.stem}.ipynb"): _notebook(script, blank=reader == "student")
        for reader in ("student", "teacher")
        for script in sorted(FOLDER.glob("*.py"))
    }
    for path, text in notebooks.items():
        if path.is_file() and path.read_bytes() != text.encode():
            raise InputError(f"{path} exists and differs from the lesson; move it away, or name another folder")
    for path, text in notebooks.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {path.parent}: {error.strerror}") from error
        write_text(path, text)
    return list(notebooks)


def _notebook(script: Path, blank: bool) -> str:
    try:
        import jupytext
    except ImportError:
        raise InputError(
            'the lessons need more libraries: in the project\'s folder, run pip install ".[models]"'
        ) from None

    notebook = jupytext.read(script, fmt="py:percent")
    notebook.metadata = {"kernelspec": KERNEL}
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"  # not random, so that the same lesson gives the same file
        if blank and cell.cell_type == "code":
            cell.source = _blanked(cell.source)
    return jupytext.writes(notebook, fmt="ipynb")


def _blanked(source: str) -> str:
    """The cell without the value or the body of its `answer`. The check that follows it stays."""
    lines = source.splitlines()
    for node in reversed(ast.parse(source).body):
        match node:
            case ast.Assign(targets=[ast.Name(id="answer")]):
                lines[node.lineno - 1 : node.end_lineno] = [BLANK_VALUE]
            case ast.FunctionDef(name="answer"):
                lines[node.lineno : node.end_lineno] = [BLANK_BODY]
    return "\n".join(lines)
