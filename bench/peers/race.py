"""The clock of a peer. Run one from bench/: python -m peers.NAME EXAMPLE ERROR."""

import argparse
import json
import math
import time
from collections.abc import Callable

from driver import Array
from references import reference, relative_error


class Race:
    """Times a solver until its control first reaches an error. Measuring that error is not timed."""

    def __init__(self) -> None:
        parser = argparse.ArgumentParser()
        parser.add_argument("example")
        parser.add_argument("error", type=float)
        parser.add_argument("--time-limit", type=float, default=300)
        arguments = parser.parse_args()
        self.example: str = arguments.example
        self.wanted: float = arguments.error
        self.time_limit: float = arguments.time_limit
        self.points, _, self.optimal = reference(self.example)
        self.error = math.inf
        self.seconds = 0.0
        self.start()

    def start(self) -> None:
        """Forgets the time so far, such as that of compiling."""
        self.began = time.perf_counter()

    def is_over(self, control: Callable[[Array], Array]) -> bool:
        elapsed = time.perf_counter() - self.began
        error = relative_error(control(self.points), self.optimal)
        if error < self.error:
            self.error, self.seconds = error, elapsed
        self.began = time.perf_counter() - elapsed
        return self.error <= self.wanted or elapsed >= self.time_limit

    def report(self, settings: str) -> None:
        """Prints the least error, and when it was reached."""
        print(json.dumps({"seconds": self.seconds, "error": self.error, "settings": settings}))
