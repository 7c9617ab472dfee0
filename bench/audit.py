#!/usr/bin/env python3
"""Stops training early in many ways, and holds each verdict against the true error."""

import argparse
import csv
import itertools
import json
import math
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

VERIFIED_SLACK = 1.5
ESTIMATE_FACTOR = 3.0
LARGEST_AUDITED_ERROR = 0.1
POINT_COUNT = 2000

Columns = dict[str, list[float]]


def read_columns(text: str) -> Columns:
    reader = csv.DictReader(text.splitlines())
    rows = list(reader)
    return {name: [float(row[name]) for row in rows] for name in reader.fieldnames or []}


def rms(values: list[float]) -> float:
    return math.sqrt(sum(value * value for value in values) / len(values))


def true_error(got: list[float], wanted: list[float]) -> float:
    scale = min(rms(wanted), max(max(wanted) - min(wanted), 0.01 * rms(wanted)))
    return rms([a - b for a, b in zip(got, wanted, strict=True)]) / scale


@dataclass
class Audit:
    pinnace: Path
    problem: Path
    scratch: Path

    def run(self, *words: object) -> str:
        done = subprocess.run([self.pinnace, *map(str, words)], capture_output=True, text=True, check=False)
        if done.returncode > 1:
            sys.exit(done.stderr)
        return done.stdout

    def solve(self, *options: object) -> tuple[str, dict[str, float]]:
        """The status and the estimated errors."""
        self.run("solve", self.problem, "-o", self.scratch / "out", "--quiet", "--threads", 1, *options)
        summary = json.loads((self.scratch / "out" / "summary.json").read_text())
        return summary["status"], summary.get("errors", {})

    def reference(self, tol: float) -> Path:
        given = self.problem.with_name("reference.csv")
        if given.exists():
            return given
        status, fields = self.solve("--method", "grid", "--tol", tol)
        if status != "verified":
            sys.exit(f"{self.problem}: the grid gives no reference to {tol:g}")
        solution = read_columns((self.scratch / "out" / "solution.csv").read_text())
        ranges = {name: (min(values), max(values)) for name, values in solution.items() if name not in fields}
        draw = random.Random(0)
        rows = [[str(draw.uniform(*ends)) for ends in ranges.values()] for _ in range(POINT_COUNT)]
        path = self.scratch / "reference.csv"
        path.write_text("\n".join(",".join(row) for row in [list(ranges), *rows]))
        path.write_text(self.run("eval", self.scratch / "out", path))
        return path

    def faults(self, reference: Path, tol: float, status: str, estimates: dict[str, float]) -> Iterator[str]:
        wanted = read_columns(reference.read_text())
        got = read_columns(self.run("eval", self.scratch / "out", reference))
        for name, estimate in estimates.items():
            if name not in wanted or rms(wanted[name]) == 0 or status == "unchecked":
                continue
            error = true_error(got[name], wanted[name])
            allowed = 10 * tol if name.endswith("_adj") else tol
            if status == "verified" and error > VERIFIED_SLACK * allowed:
                yield f"FALSE VERDICT: {name} is off by {error:.1e}"
            audited = allowed / 3 <= error <= LARGEST_AUDITED_ERROR
            if audited and not 1 / ESTIMATE_FACTOR <= estimate / error <= ESTIMATE_FACTOR:
                yield f"{name} is off by {error:.1e}, but the estimate is {estimate:.1e}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pinnace", type=Path)
    parser.add_argument("problems", type=Path, nargs="+")
    parser.add_argument("--tols", type=float, nargs="+", default=[3e-2, 5e-3, 1e-3])
    parser.add_argument("--iterations", type=int, nargs="+", default=[2, 5, 10, 15, 20, 30, 50, 80])
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    fault_count = 0
    for problem in arguments.problems:
        with tempfile.TemporaryDirectory() as scratch:
            audit = Audit(arguments.pinnace, problem, Path(scratch))
            reference = audit.reference(min(arguments.tols) / 30)
            statuses = []
            for tol, steps, seed in itertools.product(
                arguments.tols, arguments.iterations, range(arguments.seeds)
            ):
                status, estimates = audit.solve("--tol", tol, "--iterations", steps, "--seed", seed)
                statuses.append(status)
                for fault in audit.faults(reference, tol, status, estimates):
                    print(f"{problem} --tol {tol:g} --iterations {steps} --seed {seed}: {fault}")
                    fault_count += 1
        tally = ", ".join(f"{statuses.count(status)} {status}" for status in sorted(set(statuses)))
        print(f"{problem}: {tally}", flush=True)
    print(f"{fault_count} faults")
    return 1 if fault_count else 0


if __name__ == "__main__":
    sys.exit(main())
