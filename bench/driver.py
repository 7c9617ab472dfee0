"""Runs the `pinnace` command for the benchmarks, and prints their tables."""

import argparse
import io
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
BENCH = Path(__file__).resolve().parent
EXAMPLES = BENCH.parent / "examples"


@dataclass
class Usage:
    seconds: float
    megabytes: float


def read_summary(result: Path) -> dict[str, Any]:
    return dict(json.loads((result / "summary.json").read_text()))


def write_table(path: Path, columns: Mapping[str, Array]) -> Path:
    rows = np.column_stack([column.ravel() for column in columns.values()])
    np.savetxt(path, rows, "%.15g", ",", header=",".join(columns), comments="")
    return path


@dataclass
class Pinnace:
    program: Path
    scratch: Path
    threads: int

    def run(self, *words: object) -> Usage:
        """The output goes to a file. GNU time measures memory, since our own child would count ours too."""
        peak = self.scratch / "peak"
        command = ["time", "-q", "-f", "%M", "-o", str(peak), str(self.program), *map(str, words)]
        with (self.scratch / "output").open("w") as output:
            began = time.perf_counter()
            done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True, check=False)
            seconds = time.perf_counter() - began
        if done.returncode > 1:
            sys.exit(f"pinnace {' '.join(map(str, words))}: {done.stderr}")
        return Usage(seconds, int(peak.read_text()) * 1024 / 1e6)

    def make(self, command: str, problem: str | Path, result: Path, *options: object) -> Usage:
        """Runs a command that writes a result."""
        return self.run(command, problem, "-o", result, "--quiet", "--threads", self.threads, *options)

    def solve(self, problem: str | Path, *options: object) -> tuple[dict[str, Any], Usage]:
        """Solves into `self.result`, and gives its summary."""
        usage = self.make("solve", problem, self.result, *options)
        return read_summary(self.result), usage

    @property
    def result(self) -> Path:
        return self.scratch / "result"

    def evaluate(self, result: Path, points: Mapping[str, Array]) -> dict[str, Array]:
        """Every field, in the shape of the points."""
        self.run("eval", result, write_table(self.scratch / "points.csv", points))
        header, rows = (self.scratch / "output").read_text().split("\n", 1)
        columns = np.loadtxt(io.StringIO(rows), delimiter=",", ndmin=2).T
        shape = next(iter(points.values())).shape
        return {name: column.reshape(shape) for name, column in zip(header.split(","), columns, strict=True)}


def parser_for(description: str | None, threads: int = 1) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=lambda path: Path(path).resolve(), help="the pinnace command")
    parser.add_argument("--threads", type=int, default=threads)
    return parser


@contextmanager
def open_pinnace(arguments: argparse.Namespace) -> Iterator[Pinnace]:
    with tempfile.TemporaryDirectory() as scratch:
        yield Pinnace(arguments.program, Path(scratch), arguments.threads)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))
