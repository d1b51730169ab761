"""Imports run one way, and the stages say what is theirs to offer."""

import ast
import graphlib
import importlib

import pytest

from core import ROOT

FOLDERS = (
    "",
    "core",
    "core/models",
    "core/runs",
    "worlds",
    "variants",
    "examples",
    "eqa",
    "studies",
    "benchmarks",
)
FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts): ast.parse(file.read_text())
    for folder in FOLDERS
    for file in sorted((ROOT / folder).glob("[a-z]*.py"))
}
COMMANDS = [name for name, tree in FILES.items() if "__name__ == '__main__'" in ast.unparse(tree)]
SCRIPTS = [name for name in FILES if "." not in name or (name in COMMANDS and not name.startswith("benchmarks."))]


def imported(tree):
    """Wherever in the file they stand."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return names


GRAPH = {name: imported(tree) & FILES.keys() for name, tree in FILES.items()}


def test_imports_make_no_circle():
    assert len(list(graphlib.TopologicalSorter(GRAPH).static_order())) == len(GRAPH)


@pytest.mark.parametrize("folder", ["core", "worlds"])
def test_what_lies_under_the_scripts_imports_none_of_them(folder):
    used = {other for name, others in GRAPH.items() if name.startswith(f"{folder}.") for other in others}
    assert {name.partition(".")[0] for name in used} <= {"core", folder}


def test_the_product_uses_no_mock():
    assert not [name for name, tree in FILES.items() if "unittest.mock" in imported(tree)]


@pytest.mark.parametrize("script", SCRIPTS)
def test_each_script_declares_names_that_it_has(script):
    module = importlib.import_module(script)
    assert module.__all__ and all(hasattr(module, name) for name in module.__all__)
