"""The public names exist, and cost nothing until they are used."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import exactrisk


@pytest.mark.parametrize("name", exactrisk.__all__)
def test_a_public_name_is_a_documented_class_or_function(name):
    value = getattr(exactrisk, name)
    assert callable(value) and value.__doc__


def test_importing_the_package_imports_no_numerical_library():
    code = "import sys, exactrisk; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" not in modules
    assert [name for name in modules if name.startswith("exactrisk")] == ["exactrisk"]


@pytest.mark.parametrize("folder", ["benchmarks", "docs", "instances"])
def test_the_scripts_beside_the_package_import_names_that_exist(folder):
    """They take too long to run here."""
    scripts = list((Path(__file__).parent.parent / folder).rglob("*.py"))
    nodes = (node for script in scripts for node in ast.walk(ast.parse(script.read_text("utf-8"))))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("exactrisk")]
    assert imports
    for node in imports:
        exec(ast.unparse(node), {})
