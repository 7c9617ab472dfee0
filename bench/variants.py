"""Draws problems of each kind in bench/problems/kinds.txt, and solves them by the network and on the grid.

    python bench/variants.py build/pinnace [--first SEED] [--count N]

In a kind, <1..3> is a number drawn evenly in its logarithm, and <a|b> is one of those texts.
"""

import math
import random
import re
import statistics
from pathlib import Path

from driver import BENCH, Pinnace, open_pinnace, parser_for, print_header, print_row


def drawn(template: str, seed: str) -> str:
    generator = random.Random(seed)

    def draw(match: re.Match[str]) -> str:
        if "|" in match[1]:
            return generator.choice(match[1].split("|"))
        low, high = (math.log(float(end)) for end in match[1].split(".."))
        return f"{math.exp(generator.uniform(low, high)):.3g}"

    return re.sub(r"<(?![ =])((?:[^<>]|< )+)>", draw, template)


def outcome(pinnace: Pinnace, problems: dict[int, Path], *options: object) -> str:
    runs = {seed: pinnace.solve(problem, *options) for seed, problem in problems.items()}
    seconds = [usage.seconds for _, usage in runs.values()]
    misses = [
        f"; {seed} is {run['status']}" for seed, (run, _) in runs.items() if run["status"] != "verified"
    ]
    times = f"{statistics.median(seconds):.2f} s, at most {max(seconds):.2f} s"
    return f"{len(runs) - len(misses)} of {len(runs)}, {times}{''.join(misses)}"


def main() -> None:
    parser = parser_for(__doc__, threads=2)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--time-limit", type=float, default=10)
    arguments = parser.parse_args()
    limit = ["--time-limit", arguments.time_limit]
    seeds = range(arguments.first, arguments.first + arguments.count)
    with open_pinnace(arguments) as pinnace:
        print_header("kind", "network", "`--method grid`")
        for template in (BENCH / "problems" / "kinds.txt").read_text().split("\n\n"):
            title = template.splitlines()[0].removeprefix("title: ")
            problems = {seed: pinnace.scratch / f"{seed}.yaml" for seed in seeds}
            for seed, problem in problems.items():
                problem.write_text(drawn(template, f"{title} {seed}"))
            by_network = outcome(pinnace, problems, *limit)
            print_row(title, by_network, outcome(pinnace, problems, *limit, "--method=grid"))


if __name__ == "__main__":
    main()
