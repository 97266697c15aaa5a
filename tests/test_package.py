"""The public names exist, and cost nothing until they are used."""

import subprocess
import sys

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
