"""The suites need their peers to run, but their imports from this project can be checked."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FILES = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("benchmarks/**/*.py"))


@pytest.mark.parametrize("file", FILES)
def test_every_name_that_a_benchmark_imports_exists(file):
    for node in ast.walk(ast.parse((ROOT / file).read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("finmine", "tests")):
            module = import_module(node.module)
            assert not [each.name for each in node.names if not hasattr(module, each.name)]
