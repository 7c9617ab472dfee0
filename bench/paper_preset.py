"""What `--preset paper` reaches on the Control PINN paper's problems, beside the default.

    python bench/paper_preset.py build/pinnace results/paper

Finished results in the folder, named <example>-<seed>, are reused. A run on heat-reach takes minutes.
Errors are relative RMS errors against closed forms and sine series: the median over seeds, and their range.
"""

import statistics
import sys
from pathlib import Path

from driver import Pinnace, open_pinnace, parser_for, print_header, print_row, read_summary
from references import errors_of

# The number of seeds, and the default method's --tol.
CASES = {"lq-ode": (1, 1e-6), "heat-reach": (10, 1e-5), "predator-prey": (1, 5e-3)}
LONG_ENOUGH = 86400  # seconds, so that the schedule ends each run

Outcome = tuple[int, float, float]


def is_finished(result: Path, seed: int) -> bool:
    if not (result / "summary.json").exists():
        return False
    summary = read_summary(result)
    if (summary.get("preset"), summary["seed"]) != ("paper", seed):
        sys.exit(f"{result} was not made with --preset paper --seed {seed}")
    return bool(summary["status"] == "unchecked")


def outcome(pinnace: Pinnace, example: str, result: Path) -> Outcome:
    return read_summary(result)["iterations"], *errors_of(pinnace, example, result)


def spread(values: tuple[float, ...], style: str) -> str:
    middle = format(statistics.median(values), style)
    return (
        middle if min(values) == max(values) else f"{middle} ({min(values):{style}} to {max(values):{style}})"
    )


def print_outcomes(example: str, method: str, outcomes: list[Outcome]) -> None:
    cells = ["", "", ""]
    if outcomes:
        steps, states, controls = zip(*outcomes, strict=True)
        cells = [spread(steps, ".0f"), spread(states, ".1e"), spread(controls, ".1e")]
    print_row(f"`{example}`", method, len(outcomes), *cells)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path, help="where the preset's results are kept")
    parser.add_argument(
        "--no-train", action="store_true", help="report on the preset's results that are there"
    )
    arguments = parser.parse_args()
    print_header("example", "method", "seeds", "steps", "error of the state", "error of the control")
    with open_pinnace(arguments) as pinnace:
        for example, (seeds, tol) in CASES.items():
            preset, default = [], []
            for seed in range(seeds):
                result, options = arguments.folder / f"{example}-{seed}", ["--no-check", "--seed", seed]
                if not arguments.no_train and not is_finished(result, seed):
                    pinnace.make(
                        "solve", example, result, "--preset=paper", "--time-limit", LONG_ENOUGH, *options
                    )
                if is_finished(result, seed):
                    preset.append(outcome(pinnace, example, result))
                pinnace.solve(example, "--tol", tol, *options)
                default.append(outcome(pinnace, example, pinnace.result))
            print_outcomes(example, "`--preset paper`", preset)
            print_outcomes(example, f"default, `--tol {tol:g}`", default)


if __name__ == "__main__":
    main()
