"""The speed goals: Pinnace beside its peers at equal error, and against itself."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from driver import BENCH, Pinnace, Usage, print_row, read_summary, write_table
from references import errors_of

PEER_NAMES = {"deepxde_pinn": "DeepXDE", "jax_by_hand": "JAX by hand", "grid_adjoint": "grid adjoint"}
PEER_SETTINGS = {"deepxde_pinn": {"DDE_BACKEND": "pytorch"}, "jax_by_hand": {"KMP_BLOCKTIME": "0"}}
TIGHTENINGS = [1, 3, 10, 30]
MEMORY_CASES = {"heat-reach": 1e-5, "herding": 3e-3, "predator-prey": 5e-3, "heat-3d": 5e-3, "heat-6d": 1e-2}


def eval_usage(pinnace: Pinnace, count: int) -> Usage:
    pinnace.solve("heat-reach", "--tol", 1e-5, "--no-check")
    t, x = np.random.default_rng(0).random((2, count)).round(6)
    return pinnace.run("eval", pinnace.result, write_table(pinnace.scratch / "many.csv", {"t": t, "x": x}))


def tracking_problem(dimensions: int) -> str:
    axes = [f"x{axis + 1}" for axis in range(dimensions)]
    bump = "*".join(f"sin(pi*{axis})" for axis in axes)
    problem = {
        "domain": {name: [0, 1] for name in ["t", *axes]},
        "states": ["y"],
        "controls": ["u"],
        "equations": ["y_t = 0.05*laplace(y) + u"],
        "conditions": {"t = 0": "y = 0", "boundary": "y = 0"},
        "minimize": {"domain": f"(y - {bump}*(1 + cos(pi*x1)))^2 + 0.1*u^2"},
    }
    return json.dumps(problem)


@dataclass
class Goals:
    pinnace: Pinnace
    rounds: int
    time_limit: float | None
    found: dict[tuple[str, float], list[object] | None] = field(default_factory=dict)

    def run_peer(self, peer: str, example: str, error: float, time_limit: float) -> dict[str, Any]:
        threads = self.pinnace.threads
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:threads]))  # JAX has no thread count
        environment = os.environ | {"OMP_NUM_THREADS": str(threads)} | PEER_SETTINGS.get(peer, {})
        command = [sys.executable, "-m", f"peers.{peer}", example, str(error), f"--time-limit={time_limit}"]
        output = subprocess.check_output(["taskset", "-c", cores, *command], cwd=BENCH, env=environment)
        return dict(json.loads(output.splitlines()[-1]))

    def control_error(self, example: str, *options: object) -> float:
        self.pinnace.solve(example, "--no-check", *options)
        return errors_of(self.pinnace, example, self.pinnace.result)[1]

    def shortest_run(self, example: str, error: float) -> list[object] | None:
        """The options that reach the error in the fewest steps, by bisection."""
        for tightening in TIGHTENINGS:
            options: list[object] = ["--tol", f"{error / tightening:.3g}"]
            if self.control_error(example, *options) <= error:
                too_few, enough = 0, read_summary(self.pinnace.result)["iterations"]
                while enough - too_few > 1:
                    steps = (too_few + enough) // 2
                    reached = self.control_error(example, *options, "--iterations", steps) <= error
                    too_few, enough = (too_few, steps) if reached else (steps, enough)
                return [*options, "--iterations", enough]
        return None

    def median_seconds(self, example: str, options: list[object]) -> tuple[float, float]:
        """Those of training, and of the whole command."""
        runs = [self.pinnace.solve(example, "--no-check", *options) for _ in range(self.rounds)]
        training = statistics.median(summary["seconds"]["train"] for summary, _ in runs)
        return training, statistics.median(usage.seconds for _, usage in runs)

    def race(self, peer: str, example: str, error: float, goal: str) -> None:
        work = f"`{example}` to {error:.0e}"
        if (example, error) not in self.found:
            self.found[example, error] = self.shortest_run(example, error)
        options = self.found[example, error]
        if options is None:
            print_row(work, "does not reach it", "", "", goal)
            return
        training, whole = self.median_seconds(example, options)
        ours = f"{training:.3g} s ({whole:.3g} s in all; `{' '.join(map(str, options))}`)"
        theirs = self.run_peer(peer, example, error, self.time_limit or 300)
        reached = theirs["error"] <= error
        shortfall = "" if reached else f", only to {theirs['error']:.1e}"
        cell = f"{PEER_NAMES[peer]}: {theirs['seconds']:.3g} s ({theirs['settings']}{shortfall})"
        print_row(work, ours, cell, f"{'' if reached else 'over '}{theirs['seconds'] / training:.1f}", goal)

    def best_error(self) -> None:
        limit = self.time_limit or 60
        error = self.control_error("heat-reach", "--tol", 1e-12, "--time-limit", limit)
        ours = f"{error:.1e} in {read_summary(self.pinnace.result)['seconds']['train']:.3g} s"
        theirs = self.run_peer("jax_by_hand", "heat-reach", 0, limit)
        cell = f"JAX by hand: {theirs['error']:.1e} in {theirs['seconds']:.3g} s"
        ratio = f"{theirs['error'] / error:.1f}"
        print_row(f"`heat-reach`, best error within {limit:g} s", ours, cell, ratio, "1e-8")

    def million_points(self) -> None:
        usage = eval_usage(self.pinnace, 1_000_000)
        print_row(
            "`eval`, a million points", f"{usage.seconds:.3g} s, {usage.megabytes:.0f} MB", "", "", "2 s"
        )

    def two_threads(self) -> None:
        """By the step, since rounding may lead the two runs along different paths."""
        for example in ("herding", "heat-3d"):
            options = ["--tol", MEMORY_CASES[example], "--no-check"]
            steps: dict[int, list[float]] = {1: [], 2: []}
            for threads in [1, 2] * self.rounds:
                summary, _ = replace(self.pinnace, threads=threads).solve(example, *options)
                steps[threads].append(1e3 * summary["seconds"]["train"] / summary["iterations"])
            one, two = statistics.median(steps[1]), statistics.median(steps[2])
            cells = f"{two:.3g} ms a step", f"one thread: {one:.3g} ms", f"{one / two:.2f}"
            print_row(f"`{example}` on two threads", *cells, "1.8")

    def peak_memory(self) -> None:
        peaks = [
            f"`{example}` {self.pinnace.solve(example, '--tol', tol, '--no-check')[1].megabytes:.0f} MB"
            for example, tol in MEMORY_CASES.items()
        ]
        print_row("peak memory of training", ", ".join(peaks), "", "", "200 MB")

    def step_by_dimension(self) -> None:
        """The difference of two runs leaves out setting up."""
        problem, few, many = self.pinnace.scratch / "tracking.yaml", 2, 10
        steps = {}
        for dimensions in (1, 2, 3, 4, 6, 8, 10):
            problem.write_text(tracking_problem(dimensions))
            short, long = (
                self.median_seconds(str(problem), ["--tol", 1e-4, "--iterations", count])[0]
                for count in (few, many)
            )
            steps[dimensions] = 1e3 * (long - short) / (read_summary(self.pinnace.result)["iterations"] - few)
        ours = ", ".join(f"{dimensions}: {step:.3g} ms" for dimensions, step in steps.items())
        print_row("a step, by space dimensions", ours, "", "", "linear")


ROWS: dict[str, Callable[[Goals], None]] = {
    "deepxde": lambda goals: goals.race("deepxde_pinn", "heat-reach", 2e-3, "300"),
    "jax-reach": lambda goals: goals.race("jax_by_hand", "heat-reach", 1e-5, "3"),
    "jax-herding": lambda goals: goals.race("jax_by_hand", "herding", 3e-3, "3"),
    "grid-3d": lambda goals: goals.race("grid_adjoint", "heat-3d", 5e-3, "3"),
    "grid-herding": lambda goals: goals.race("grid_adjoint", "herding", 3e-3, "1"),
    "best": Goals.best_error,
    "million": Goals.million_points,
    "threads": Goals.two_threads,
    "memory": Goals.peak_memory,
    "dimensions": Goals.step_by_dimension,
}
