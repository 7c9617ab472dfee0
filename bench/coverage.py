"""Fits logger-fit to seeded noisy logs, and counts how often the 95% intervals cover the truth.

    python bench/coverage.py build/pinnace

An interval is 1.96 standard errors to either side. Exits 1 if fewer than 85% of either constant's do.
"""

import collections
import shutil
import sys

import numpy as np
from driver import EXAMPLES, Array, open_pinnace, parser_for, print_header, print_row, write_table

TRUTH = {"k": 28.6, "h": 286.0}
LENGTH, CAPACITY, FLUX, AMBIENT = 0.1, 7760 * 460, 1e4, 20
NOISE = 0.1
MODES = 60
HALF_WIDTH = 1.96
LEAST_SHARE = 0.85


def temperature(t: Array, x: Array) -> Array:
    """The steady line, less decaying modes cos(wave x) with wave tan(wave L) = h/k."""
    k, h = TRUTH["k"], TRUTH["h"]
    waves = np.ones(MODES)
    for _ in range(200):
        waves = (np.pi * np.arange(MODES) + np.arctan(h / (k * waves))) / LENGTH
    sizes = FLUX / (k * waves**2) / (LENGTH / 2 + np.sin(2 * waves * LENGTH) / (4 * waves))
    modes = np.cos(np.outer(x, waves)) * np.exp(-k / CAPACITY * np.outer(t, waves**2))
    return np.asarray(AMBIENT + FLUX * ((LENGTH - x) / k + 1 / h) - modes @ sizes)


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--logs", type=int, default=100)
    arguments = parser.parse_args()
    t, x = np.repeat(np.linspace(30, 1800, 60), 3), np.tile([0.01, 0.05, 0.09], 60)
    summaries = []
    with open_pinnace(arguments) as pinnace:
        problem = shutil.copy(EXAMPLES / "logger-fit.yaml", pinnace.scratch)
        for seed in range(arguments.logs):
            logged = temperature(t, x) + np.random.default_rng(seed).normal(0, NOISE, t.size)
            write_table(pinnace.scratch / "logger.csv", {"t": t, "x": x, "T": logged})
            summaries.append(pinnace.solve(problem)[0])
    print_header("constant", "truth", "mean fit", "spread of the fits", "mean standard error", "covered")
    counts = []
    for name, truth in TRUTH.items():
        fits = [summary["unknowns"][name] for summary in summaries]
        values, errors = np.transpose([(fit["value"], fit["std_error"]) for fit in fits])
        counts.append(int(np.sum(abs(values - truth) <= HALF_WIDTH * errors)))
        figures = f"{values.mean():.5g}", f"{values.std():.2g}", f"{errors.mean():.2g}"
        print_row(name, f"{truth:g}", *figures, f"{counts[-1]} of {len(fits)}")
    statuses = collections.Counter(summary["status"] for summary in summaries)
    print("\n" + ", ".join(f"{count} {status}" for status, count in statuses.items()))
    return 0 if min(counts) >= LEAST_SHARE * arguments.logs else 1


if __name__ == "__main__":
    sys.exit(main())
