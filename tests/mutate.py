"""Mutation tests of the trusted base: make one small fault at a time in a copy, and see whether a test fails.

    python tests/mutate.py exactrisk/proof/*.py --tests tests/proof/test_checker.py tests/proof/test_damage.py

It prints the mutants that survive. Each needs a new test, unless it changes only the speed or a
message, or errs on the side of refusing.
"""

import argparse
import ast
import math
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
OPERATORS = [(ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Eq, ast.NotEq), (ast.BitAnd, ast.BitOr)]
CALLS = [("min", "max"), ("floor", "ceil"), ("any", "all"), ("float_below", "float_above")]
SWAPS = {a: b for pair in OPERATORS + CALLS for a, b in (pair, pair[::-1])}
MARGINS = {"SLACK", "ULP", "margin", "relative", "absolute", "leeway", "skew"}


def replacements(node):
    """Source text to put in the node's place."""
    if isinstance(node, ast.Raise) or (
        isinstance(node, ast.Expr) and "check" in ast.unparse(getattr(node.value, "func", ast.Pass()))
    ):
        yield "pass"
    elif isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in SWAPS:
        yield f"({ast.unparse(ast.Compare(node.left, [SWAPS[type(node.ops[0])]()], node.comparators))})"
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd):
        yield f"({ast.unparse(ast.BinOp(node.left, ast.BitOr(), node.right))})"
    elif isinstance(node, ast.Constant) and type(node.value) is float and 0 < node.value < 0.01:
        yield repr(-node.value)
    elif isinstance(node, ast.Constant) and type(node.value) is int and node.value in (2, 3):
        yield repr(node.value + 1)
    elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
        head, dot, name = ast.unparse(node).rpartition(".")
        if name in SWAPS:
            yield head + dot + SWAPS[name]
        elif name in MARGINS:
            yield f"(0 * {ast.unparse(node)})"


def mutants(source):
    """Each as its line number, a description, and the whole faulty source."""
    lines = source.splitlines(keepends=True)
    for node in sorted(ast.walk(ast.parse(source)), key=lambda node: getattr(node, "lineno", 0)):
        for text in replacements(node):
            before = b"".join([*lines[: node.lineno - 1], lines[node.lineno - 1][: node.col_offset]])
            after = b"".join([lines[node.end_lineno - 1][node.end_col_offset :], *lines[node.end_lineno :]])
            line = lines[node.lineno - 1].decode().strip()
            yield (node.lineno, f"{ast.unparse(node)[:40]} -> {text[:40]} in {line}", before + text.encode() + after)


class KillersFirst:
    """A pytest plugin. Tests that have caught a mutant are the likeliest to catch the next."""

    record = Path("killers.txt")

    def pytest_collection_modifyitems(self, items):
        recency = {name: place for place, name in enumerate(self.record.read_text().splitlines())}
        items.sort(key=lambda item: -recency.get(item.nodeid, -1))

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.record.write_text(f"{self.record.read_text()}{report.nodeid}\n")


def passes(arguments, seconds=None):
    def run():
        sys.stdout = sys.stderr = Path("log.txt").open("w")  # noqa: SIM115
        import_module("exactrisk.runtime.kernels").PATIENCE = math.inf  # compiling each mutant is slower
        os._exit(pytest.main(["-x", "--assert=plain", "--tb=no", *arguments], [KillersFirst()]))

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    return process.exitcode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", help="from the project's root; FILE:12,40 keeps to these lines")
    parser.add_argument("--tests", nargs=argparse.REMAINDER, default=["tests/proof/test_checker.py"], help="for pytest")
    arguments = parser.parse_args()
    for library in ("numpy", "scipy.sparse.csgraph", "highspy"):  # once, and not in every run
        import_module(library)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("exactrisk", "tests"):
            shutil.copytree(ROOT / name, Path(folder, name), ignore=shutil.ignore_patterns("*.pyc"))
        shutil.copy(ROOT / "pyproject.toml", folder)
        os.chdir(folder)
        sys.path.insert(0, folder)
        os.environ.update(PYTHONPATH=folder, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        KillersFirst.record.touch()
        start = time.monotonic()
        if not passes(arguments.tests):
            sys.exit(f"the tests fail without any mutant: {KillersFirst.record.read_text()}")
        patience = 3 * (time.monotonic() - start)
        for name, _, only in (entry.partition(":") for entry in arguments.files):
            path, outcomes = Path(name), []
            source = path.read_bytes()
            for line, description, faulty in mutants(source):
                if only and str(line) not in only.split(","):
                    continue
                path.write_bytes(faulty)
                for compiled in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
                    compiled.unlink()
                outcomes.append(passes(arguments.tests, patience))
                if outcomes[-1]:
                    print(f"{name}:{line}: {description}", flush=True)
            path.write_bytes(source)
            print(f"{name}: {outcomes.count(False)} of {len(outcomes)} caught", flush=True)


if __name__ == "__main__":
    main()
