"""include/pinnace.h through ctypes, which releases the GIL during every call."""

import ctypes
import itertools
import os
from collections.abc import Callable, Iterator
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_long, c_size_t, c_void_p
from pathlib import Path
from typing import Any


class Error(Exception):
    """A call failed. The message is the command's."""


class InputError(Error, ValueError):
    """The problem, an option or a file is wrong."""


class MachineError(Error, OSError):
    """Memory, the disk or a device failed."""


class Failure(ctypes.Structure):
    _fields_ = (("code", c_int), ("message", ctypes.c_char * 2048))


class Progress(ctypes.Structure):
    _fields_ = (
        ("stage", c_char_p),
        ("step", c_long),
        ("seconds", c_double),
        ("loss", c_double),
        ("error", c_double),
        ("note", c_char_p),
    )


class PlantShape(ctypes.Structure):
    _fields_ = (
        ("readings", c_int),
        ("parameters", c_int),
        ("controls", c_int),
        ("history", c_int),
        ("periods", c_int),
        ("period", c_double),
    )


OnProgress = ctypes.CFUNCTYPE(None, c_void_p, POINTER(Progress))

_BAD_INPUT = 2
_OMP_PAUSE_SOFT = 1
_FAILURE = POINTER(Failure)
_COMPUTATION = (c_void_p, c_void_p, c_void_p, _FAILURE)
# The result's type, then those of the arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "free": (None, c_void_p),
    "pinnace_version": (c_char_p,),
    "pinnace_problem_read": (c_void_p, c_char_p, POINTER(c_char_p), _FAILURE),
    "pinnace_problem_parse": (c_void_p, c_char_p, POINTER(c_char_p), _FAILURE),
    "pinnace_problem_free": (None, c_void_p),
    "pinnace_problem_warning": (c_char_p, c_void_p, c_int),
    "pinnace_explain": (c_void_p, c_void_p, _FAILURE),
    "pinnace_example_name": (c_char_p, c_int),
    "pinnace_example_text": (c_char_p, c_char_p, _FAILURE),
    "pinnace_options_create": (c_void_p, c_void_p, OnProgress, POINTER(c_bool)),
    "pinnace_option_find": (c_void_p, c_char_p, c_char_p, _FAILURE),
    "pinnace_option_set": (c_bool, c_void_p, c_void_p, c_char_p, _FAILURE),
    "pinnace_solve": _COMPUTATION,
    "pinnace_simulate": _COMPUTATION,
    "pinnace_surrogate": _COMPUTATION,
    "pinnace_learn": _COMPUTATION,
    "pinnace_load": (c_void_p, c_char_p, c_void_p, _FAILURE),
    "pinnace_save": (c_bool, c_void_p, c_char_p, _FAILURE),
    "pinnace_export": (c_bool, c_void_p, c_char_p, c_char_p, _FAILURE),
    "pinnace_result_free": (None, c_void_p),
    "pinnace_result_text": (c_char_p, c_void_p),
    "pinnace_result_file": (c_char_p, c_void_p, c_char_p, POINTER(c_size_t)),
    "pinnace_result_input": (c_char_p, c_void_p, c_int, POINTER(c_double)),
    "pinnace_result_output": (c_char_p, c_void_p, c_int),
    "pinnace_eval_columns": (c_bool, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, _FAILURE),
    "pinnace_plant_create": (c_void_p, c_void_p, c_char_p, _FAILURE),
    "pinnace_plant_free": (None, c_void_p),
    "pinnace_plant_describe": (PlantShape, c_void_p),
    "pinnace_plant_control": (
        c_char_p,
        c_void_p,
        c_int,
        c_void_p,
        POINTER(POINTER(c_double)),
        POINTER(c_int),
    ),
    "pinnace_plant_reset": (c_bool, c_void_p, c_long, c_void_p, _FAILURE),
    "pinnace_plant_set_parameters": (c_bool, c_void_p, c_void_p, _FAILURE),
    "pinnace_plant_step": (c_bool, c_void_p, c_void_p, POINTER(c_double), _FAILURE),
    "pinnace_plant_read": (None, c_void_p, c_void_p),
}

lib = ctypes.CDLL(str(Path(__file__).with_name("libpinnace.so")))
for _name, (_result, *_arguments) in _SIGNATURES.items():
    getattr(lib, _name).restype = _result
    getattr(lib, _name).argtypes = _arguments

# A forked child, as of `multiprocessing`, would wait for OpenMP threads that it does not have.
os.register_at_fork(before=lambda: lib.omp_pause_resource_all(_OMP_PAUSE_SOFT))


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def checked(function: Callable[..., Any], *arguments: object) -> Any:
    """Calls a function whose last argument receives the error, and raises that."""
    failure = Failure()
    value = function(*arguments, failure)
    if failure.code:
        raise (InputError if failure.code == _BAD_INPUT else MachineError)(decode(failure.message))
    return value


def strings(at: Callable[[int], bytes | None]) -> Iterator[str]:
    """Those of a function of an index, which returns NULL past the last."""
    for index in itertools.count():
        if (text := at(index)) is None:
            return
        yield decode(text)
