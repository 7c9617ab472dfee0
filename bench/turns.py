"""What the timings of one step share."""

import argparse
import os
import statistics
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp


def along(axis: int, function: Callable[[jax.Array], jax.Array]) -> Callable[[jax.Array], jax.Array]:
    """The derivative by forward mode, which is JAX's fastest way for a few inputs."""
    return lambda points: jax.jvp(function, (points,), (jnp.zeros_like(points).at[..., axis].set(1),))[1]


def parser_for(description: str, steps: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=lambda path: Path(path).resolve(), help="the program to time")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="for both sides")
    parser.add_argument("--steps", type=int, default=steps, help="steps in each round")
    parser.add_argument("--rounds", type=int, default=3, help="the sides take turns; the median is reported")
    return parser


def take_turns(arguments: argparse.Namespace, ours: Callable[[], float], theirs: Callable[[], float]) -> None:
    """Each side returns its seconds a step."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or JAX would take most of the card
    jax.config.update("jax_platforms", arguments.device)  # type: ignore[no-untyped-call]
    rounds = [(ours(), theirs()) for _ in range(arguments.rounds)]
    our_seconds, their_seconds = (statistics.median(side) for side in zip(*rounds, strict=True))
    print(f"Pinnace  {1e3 * our_seconds:8.2f} ms a step")
    print(f"JAX      {1e3 * their_seconds:8.2f} ms a step")
    print(f"ratio    {their_seconds / our_seconds:8.2f}")
