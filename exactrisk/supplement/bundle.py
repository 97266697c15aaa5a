"""`bundle`: write a checked certificate, its exact data and the plain checker into one folder."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from exactrisk.data import Array, Dataset, spell
from exactrisk.errors import InputError
from exactrisk.io.verify import verify
from exactrisk.proof.verify import Claim
from exactrisk.results.proof import Proof
from exactrisk.runtime import PathLike, reserve, write_text
from exactrisk.supplement import check
from exactrisk.text import data_terms
from exactrisk.threats import Data, FiniteSpace, Labels
from exactrisk.threats.finite import positions

FILES = ("certificate.json", "data.json", "check.py")
SIGNATURE = b'"""A plain checker for exactrisk'  # how every release's check.py begins


def bundle(certificate: Claim, X: Data | PathLike, y: Labels = None, *, folder: PathLike, **options: Any) -> Proof:
    """Verify a certificate, and write a folder in which `python check.py` checks it again with NumPy alone.

    The data and the `options` are those of `verify`. The folder is a new one, or an earlier bundle.
    """
    target = check_folder(folder)
    proof = verify(certificate, X, y, **options)
    write_bundle(proof, target)
    return proof


def check_folder(folder: PathLike) -> Path:
    """Refuse a folder in which the bundle would replace somebody's own files."""
    path = Path(folder)
    if path.exists() and not path.is_dir():
        raise InputError(f"{folder} is a file; name a folder for the bundle")
    taken = [name for name in FILES if (path / name).exists()]
    if taken and not ((path / "check.py").is_file() and (path / "check.py").read_bytes().startswith(SIGNATURE)):
        raise InputError(f"{folder} already holds {taken[0]}, and is no earlier bundle; name a new folder")
    return path


def write_bundle(proof: Proof, folder: Path) -> None:
    try:
        check.describe(proof.threat.to_json())
    except check.Flaw as error:
        raise InputError(f"{error}; exactrisk verify checks it") from None
    fields = data_fields(proof.data)
    if isinstance(proof.threat, FiniteSpace):  # a row's one cell names its source, as the certificate spells it
        names = proof.threat.sources
        fields["points"] = [[str(names[i])] for i in positions(proof.data.X, names, "sources")]
    rows = ",\n".join(json.dumps(row, separators=(",", ":")) for row in fields.pop("points"))
    head = "".join(f"{json.dumps(key)}: {json.dumps(value)},\n" for key, value in fields.items())
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
    write_text(folder / "check.py", Path(check.__file__).read_text(encoding="utf-8"))
    write_text(folder / "data.json", f'{{\n{head}"points": [\n{rows}\n]\n}}\n')
    proof.certificate.save(folder / "certificate.json")


def data_fields(data: Dataset) -> dict[str, Any]:
    """The data as the checker saw it: numbers as whole multiples of one unit, categories as text, gaps as None."""
    reserve(60 * data.points.values.size, "the data as text", "Use a larger machine.")
    cells = data.points.whole()
    categories: Any = data.categories or ()
    text_columns = [j for j, names in enumerate(categories) if names is not None]
    for j in text_columns:
        cells[:, j] = _texts(categories[j])[data.points.values[:, j].astype(int)]
    if data.missing is not None:
        cells[data.missing] = None
    return {
        "about": dict(data_terms(data)),
        "columns": list(data.columns or map(str, range(data.dimension))),
        "text_columns": text_columns,
        "unit": spell(data.points.step),
        "labels": _texts(data.classes)[data.labels].tolist(),
        "weights": data.weights.strings(),
        "points": cells.tolist(),
    }


def _texts(names: Array) -> Array:
    """Distinct names as distinct texts, even where 1 stands beside "1"."""
    listed = names.tolist()
    write = str if len(set(map(str, listed))) == len(listed) else repr
    return np.array(list(map(write, listed)), dtype=object)
