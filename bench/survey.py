"""Solves each problem in bench/problems/control by the network and on the grid, at its own tolerance.

    python bench/survey.py build/pinnace [NAME ...]

Each cell gives how many seeds end `verified`, and the median time of the whole command.
"""

import statistics
from pathlib import Path

from driver import BENCH, Pinnace, open_pinnace, parser_for, print_header, print_row

PROBLEMS = BENCH / "problems" / "control"


def outcome(pinnace: Pinnace, problem: Path, seeds: int, *options: object) -> str:
    runs = [pinnace.solve(problem, "--seed", seed, *options) for seed in range(seeds)]
    verified = sum(summary["status"] == "verified" for summary, _ in runs)
    return f"{verified} of {seeds}, {statistics.median(usage.seconds for _, usage in runs):.2f} s"


def main() -> None:
    parser = parser_for(__doc__, threads=2)
    parser.add_argument("names", nargs="*", metavar="NAME", help="all by default")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--time-limit", type=float, default=15)
    arguments = parser.parse_intermixed_args()
    problems = [PROBLEMS / f"{name}.yaml" for name in arguments.names] or sorted(PROBLEMS.glob("*.yaml"))
    limit = ["--time-limit", arguments.time_limit]
    with open_pinnace(arguments) as pinnace:
        print_header("problem", "network", "`--method grid`")
        for problem in problems:
            by_network = outcome(pinnace, problem, arguments.seeds, *limit)
            print_row(f"`{problem.stem}`", by_network, outcome(pinnace, problem, 1, *limit, "--method=grid"))


if __name__ == "__main__":
    main()
