"""Runs Pinnace and its peers in turn, and prints Markdown tables of speed and memory.

    python bench/run.py build/pinnace [ROW ...]

Needs GNU time, numpy and scipy; the peers need jax, torch and deepxde. Keep the machine otherwise idle.

The error is the control's relative RMS error against a closed form or a sine series. Each side is timed until
it first reaches that error. A peer's time leaves out imports and compilation. Pinnace's is `seconds.train`
with --no-check, at the fewest --iterations that bisection finds, and its whole command's time stands beside.
"""

import commands
import goals
from driver import open_pinnace, parser_for, print_header


def main() -> None:
    names = [*goals.ROWS, *commands.ROWS]
    parser = parser_for(__doc__, threads=2)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"all by default: {', '.join(names)}")
    parser.add_argument("--rounds", type=int, default=3, help="Pinnace's time for a goal is their median")
    parser.add_argument(
        "--time-limit", type=float, help="seconds for a peer (300), `best` (60) and each command (20)"
    )
    arguments = parser.parse_intermixed_args()
    rows = arguments.rows or names
    if unknown := set(rows) - set(names):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    with open_pinnace(arguments) as pinnace:
        if chosen := [row for row in rows if row in goals.ROWS]:
            print_header("work", "Pinnace", "peer", "ratio", "goal")
            racing = goals.Goals(pinnace, arguments.rounds, arguments.time_limit)
            for row in chosen:
                goals.ROWS[row](racing)
            print()
        if chosen := [row for row in rows if row in commands.ROWS]:
            print_header("command", "small input", "on that", "on ten times that")
            for row in chosen:
                commands.ROWS[row](commands.Commands(pinnace, arguments.time_limit or 20))


if __name__ == "__main__":
    main()
