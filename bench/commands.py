"""Time and peak memory of each command, on a small input and on one ten times larger."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from driver import BENCH, EXAMPLES, Pinnace, Usage, print_row, read_summary, write_table
from goals import eval_usage

SCALES = (1, 10)
SENSORS = 6
LEARNING_STEPS = 2000


def show(usage: Usage, result: Path | None = None) -> str:
    status = f", {read_summary(result)['status']}" if result else ""
    return f"{usage.seconds:.3g} s, {usage.megabytes:.0f} MB{status}"


@dataclass
class Commands:
    pinnace: Pinnace
    time_limit: float

    def make(self, command: str, problem: str | Path, result: Path, *options: object) -> str:
        usage = self.pinnace.make(command, problem, result, "--time-limit", self.time_limit, *options)
        return show(usage, result)

    def solve(self, name: str, horizon: float) -> None:
        problem, result = BENCH / "problems" / f"{name}.yaml", self.pinnace.result
        alone, checked, checks, writing = [], [], [], []
        for scale in SCALES:
            options = ["--tol", 1e-2, "--set", f"end={horizon * scale}"]
            alone.append(self.make("solve", problem, result, *options, "--no-check"))
            checked.append(self.make("solve", problem, result, *options))
            seconds = read_summary(result)["seconds"]
            checks.append(f"{seconds['check']:.3g} s")
            writing.append(f"{seconds['total'] - seconds['train'] - seconds['check']:.3g} s")
        print_row("`solve --no-check`", f"`{name}` to 1e-2, over a horizon of {horizon:g}", *alone)
        print_row("`solve`", "the same", *checked)
        print_row("of which the check", "", *checks)
        print_row("of which neither training nor the check", "", *writing)

    def evaluate(self) -> None:
        cells = [show(eval_usage(self.pinnace, 100_000 * scale)) for scale in SCALES]
        print_row("`eval`", "`heat-reach` at 100,000 points", *cells)

    def simulate(self) -> None:
        problem, cells = BENCH / "problems" / "fishery.yaml", []
        for scale in SCALES:
            t, x = np.meshgrid(np.linspace(0, 4 * scale, 40 * scale + 1), np.linspace(0, 2, 21))
            harvest = {"t": t, "x": x, "harvest": 0.5 + 0.3 * np.sin(2 * t + x)}
            options = ["--control", write_table(self.pinnace.scratch / "harvest.csv", harvest)]
            cells.append(
                self.make("simulate", problem, self.pinnace.result, *options, f"--set=end={4 * scale}")
            )
        print_row("`simulate`", "`fishery` over a horizon of 4, under a table of 861 rows", *cells)

    def surrogate_and_export(self) -> None:
        scratch, trained, exported = self.pinnace.scratch, [], []
        for scale in SCALES:
            problem, result = scratch / "rod.yaml", scratch / f"surrogate-{scale}"
            rod = (EXAMPLES / "rod.yaml").read_text()
            problem.write_text(rod.replace("count: 11", f"count: {SENSORS * scale}"))
            trained.append(self.make("surrogate", problem, result, "--tol", 1e-2))
            exported.append(show(self.pinnace.run("export", result, "-o", scratch / "c", "--name", "rod")))
        print_row("`surrogate`", f"`rod` to 1e-2, with {SENSORS} sensors", *trained)
        print_row("`export`", "that surrogate", *exported)

    def learn(self) -> None:
        learn = functools.partial(self.make, "learn", "rod", self.pinnace.scratch / "policy", "--iterations")
        cells = [learn(LEARNING_STEPS * scale) for scale in SCALES]
        print_row("`learn`", f"`rod` for {LEARNING_STEPS} steps, with its surrogate and baselines", *cells)


ROWS: dict[str, Callable[[Commands], None]] = {
    "solve-fishery": lambda commands: commands.solve("fishery", 1),
    "solve-plume": lambda commands: commands.solve("plume", 0.3),
    "eval": Commands.evaluate,
    "simulate": Commands.simulate,
    "surrogate": Commands.surrogate_and_export,
    "learn": Commands.learn,
}
