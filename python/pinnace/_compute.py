"""From Python's problems and options to the library's, and the running of a long call."""

import ctypes
import json
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from . import _library
from ._library import checked, decode, lib, strings
from ._result import Path, Result, folder_of

Problem = Path | Mapping[str, Any]
Constants = Mapping[str, float | str] | None
Option = float | bool | Path | Result | None


class Progress(NamedTuple):
    """Where a run stands. `loss` and `error` may be NaN. A `note` is a sentence in place of figures."""

    stage: str
    step: int
    seconds: float
    loss: float
    error: float
    note: str | None


Listener = Callable[[Progress], object] | None


def _as_json(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"a problem holds numbers, text, lists and dicts, not {type(value).__name__}")


@contextmanager
def opened(problem: Problem, constants: Constants) -> Iterator[int]:
    """The library's handle. A string of several lines is the problem's text; any other is its path."""
    settings = [f"{name}={value}".encode() for name, value in (constants or {}).items()]
    overrides = (ctypes.c_char_p * (len(settings) + 1))(*settings)
    if isinstance(problem, Mapping):
        problem = json.dumps(dict(problem), indent=1, ensure_ascii=False, default=_as_json) + "\n"
    if isinstance(problem, str) and "\n" in problem:
        handle = checked(lib.pinnace_problem_parse, problem.encode(), overrides)
    else:
        handle = checked(lib.pinnace_problem_read, os.fsencode(problem), overrides)
    try:
        for warning in strings(lambda i: lib.pinnace_problem_warning(handle, i)):
            if not warning.startswith("note:"):
                warnings.warn(warning, stacklevel=2)
        yield handle
    finally:
        lib.pinnace_problem_free(handle)


def _as_text(name: str, value: object) -> bytes:
    if isinstance(value, bool | np.bool_):
        return b"true" if value else b"false"
    if isinstance(value, int | float | np.number):
        return str(value).encode()
    if isinstance(value, str | os.PathLike):
        return os.fsencode(value)
    raise TypeError(f"{name} takes a number, text or a path, not {type(value).__name__}")


def _pass_on(listener: Listener, stop: ctypes.c_bool, raised: list[BaseException]) -> Any:
    """An exception cannot pass through C, so it stops the run and waits in `raised`."""
    if listener is None:
        return _library.OnProgress()

    def on_progress(_: int, pointer: Any) -> None:
        now = pointer.contents
        note = now.note and decode(now.note)
        try:
            listener(Progress(decode(now.stage), now.step, now.seconds, now.loss, now.error, note))
        except BaseException as exception:
            raised.append(exception)
            stop.value = True

    return _library.OnProgress(on_progress)


def _run_until_done(call: Callable[[], Result], stop: ctypes.c_bool) -> Result:
    """Python sees Ctrl-C only while its main thread is outside C, so the call runs on another."""
    with ThreadPoolExecutor(1) as worker:
        try:
            return worker.submit(call).result()
        finally:
            stop.value = True


def compute(
    command: str, problem: Problem, constants: Constants, listener: Listener, options: Mapping[str, Option]
) -> Result:
    if isinstance(surrogate := options.get("surrogate"), Result):
        with folder_of(surrogate) as folder:
            return compute(command, problem, constants, listener, {**options, "surrogate": folder})
    raised: list[BaseException] = []
    stop = ctypes.c_bool(False)
    on_progress = _pass_on(listener, stop, raised)
    # The library keeps pointers into these.
    texts = {
        name.replace("_", "-"): _as_text(name, value) for name, value in options.items() if value is not None
    }

    def call(handle: int) -> Result:
        settings = lib.pinnace_options_create(handle, on_progress, stop)
        if not settings:
            raise MemoryError
        try:
            for name, text in texts.items():
                option = checked(lib.pinnace_option_find, command.encode(), name.encode())
                checked(lib.pinnace_option_set, settings, option, text)
            return Result(checked(getattr(lib, f"pinnace_{command}"), handle, settings))
        finally:
            lib.free(settings)
            if raised:
                raise raised[0]

    with opened(problem, constants) as handle:
        return _run_until_done(lambda: call(handle), stop)
