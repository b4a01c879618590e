"""Finding the suites, and running each in a process of its own."""

import inspect
import os
import pkgutil
import platform
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module, metadata
from multiprocessing import get_context
from pathlib import Path

from benchmarks import suites
from benchmarks._rows import Row


@dataclass(frozen=True)
class Results:
    """What a suite measured, how, and on what."""

    name: str
    title: str
    method: str
    rows: list[Row]
    machine: str


def suite_names() -> list[str]:
    """Every suite, without importing any."""
    modules = pkgutil.iter_modules(suites.__path__)
    return sorted(module.name for module in modules if not module.name.startswith("_"))


def run_suite(name: str) -> Results:
    """Run a suite in a fresh process, free of the others' imports, threads and memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_measure, name).result()


def _measure(name: str) -> Results:
    suite = import_module(f"{suites.__name__}.{name}")
    title, _, method = (inspect.getdoc(suite) or name).partition("\n")
    rows = list(suite.rows())
    return Results(name, title.rstrip("."), method.strip(), rows, _machine(rows))


def _machine(rows: list[Row]) -> str:
    """The hardware, and the versions of our libraries and of each package named as a peer."""
    from llvmlite import binding

    features = os.environ.get("NUMBA_CPU_FEATURES", binding.get_host_cpu_features().flatten())
    units = {"+avx512f": "AVX-512", "+avx2": "AVX2", "+neon": "NEON"}
    unit = next((units[flag] for flag in units if flag in features.split(",")), "no wide vectors")
    peers = {word.lower() for row in rows for word in re.findall(r"[\w-]+", row.peer)}
    versions = {
        package.name: package.version
        for package in metadata.distributions()
        if package.name.lower() in {"finmine", "numba", "numpy", "polars", *peers}
    }
    packages = ", ".join(f"{name} {versions[name]}" for name in sorted(versions, key=str.lower))
    return (
        f"{_processor()} ({binding.get_host_cpu_name()}, {unit}), {os.cpu_count()} cores, "
        f"{platform.system()}, Python {platform.python_version()}, {packages}"
    )


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    model = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text())
    return model[1] if model else platform.machine()
