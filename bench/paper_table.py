"""The Control PINN paper's Table 1 for our control on heat-reach: its replay against the true optimum.

python bench/paper_table.py build/pinnace
"""

import numpy as np
from driver import open_pinnace, parser_for, print_header, print_row, read_summary, write_table
from references import heat_reach, relative_error

PAPER_ERRORS = [1.2309, 0.2646, 0.1805, 0.2010, 0.1843, 0.1514, 0.1168, 0.0843, 0.0535, 0.0232]
TOL = 1e-5


def main() -> None:
    with open_pinnace(parser_for(__doc__).parse_args()) as pinnace:
        pinnace.solve("heat-reach", "--tol", TOL, "--no-check")
        t, x = np.meshgrid(np.linspace(0, 1, 1001), np.linspace(0, 1, 257))
        control = pinnace.evaluate(pinnace.result, {"t": t, "x": x})["u"]
        table = write_table(pinnace.scratch / "control.csv", {"t": t, "x": x, "u": control})
        replay = pinnace.scratch / "replay"
        pinnace.make("simulate", "heat-reach", replay, "--control", table, "--tol", 10 * TOL)
        print_header("t", "the paper, against its reference", "Pinnace, against the optimum")
        x = np.linspace(0, 1, 1000)
        for tenths, theirs in enumerate(PAPER_ERRORS, 1):
            t = np.full_like(x, tenths / 10)
            state = pinnace.evaluate(replay, {"t": t, "x": x})["y"]
            ours = relative_error(state, heat_reach(np.column_stack([t, x]))[0])
            print_row(f"{t[0]:.1f}", f"{theirs:.4f}", f"{ours:.1e}")
        summary = read_summary(replay)
        print(f"\nThe replay is {summary['status']}, and costs {summary['cost']:.6f}.")


if __name__ == "__main__":
    main()
