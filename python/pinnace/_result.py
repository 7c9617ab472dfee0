"""What a computation returns."""

import ctypes
import html
import json
import math
import os
import pathlib
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import InputError, checked, decode, lib, strings

if TYPE_CHECKING:
    import matplotlib.figure
    import xarray

Path = str | os.PathLike[str]
Files = dict[str, bytes]
Status = Literal["verified", "unchecked", "inaccurate", "infeasible", "interrupted"]


def _as_doubles(values: ArrayLike) -> NDArray[np.float64]:
    """Aligned, so that its strides are whole numbers of doubles."""
    return np.require(
        np.asarray(values).astype(np.float64, casting="same_kind", copy=False), requirements="A"
    )


class Result:
    """A result in memory. Call it to evaluate its fields: `result(t=0.5, x=xs)["u"]`."""

    def __init__(self, handle: int) -> None:
        self._handle = handle
        self._lock = threading.Lock()  # the library's result is for one thread at a time
        weakref.finalize(self, lib.pinnace_result_free, handle)
        self.summary: dict[str, Any] = json.loads(lib.pinnace_result_file(handle, b"summary.json", None))
        self.status: Status = self.summary["status"]
        self.cost: float | None = self.summary["cost"]
        self.outputs: tuple[str, ...] = tuple(strings(lambda i: lib.pinnace_result_output(handle, i)))
        self.inputs: dict[str, tuple[float, float]] = {}
        ends = (ctypes.c_double * 2)()
        for name in strings(lambda i: lib.pinnace_result_input(handle, i, ends)):
            self.inputs[name] = (ends[0], ends[1])

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, NDArray[np.float64]]:
        """Each field at the given coordinates and parameters, which are broadcast together."""
        if self.inputs and inputs.keys() != self.inputs.keys():
            raise InputError(f"give {', '.join(self.inputs)}; got {', '.join(inputs) or 'nothing'}")
        arrays = [_as_doubles(inputs[name]) for name in self.inputs]
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        columns = [np.broadcast_to(array, shape).reshape(-1) for array in arrays]  # views, where they can be
        starts = (ctypes.c_void_p * len(columns))(*(column.ctypes.data for column in columns))
        strides = (ctypes.c_ssize_t * len(columns))(*(c.strides[0] // c.itemsize for c in columns))
        values = np.empty((*shape, len(self.outputs)))
        with self._lock:
            checked(
                lib.pinnace_eval_columns, self._handle, starts, strides, math.prod(shape), values.ctypes.data
            )
        return {name: values[..., index] for index, name in enumerate(self.outputs)}

    def save(self, folder: Path) -> None:
        """Writes the files that the command would."""
        checked(lib.pinnace_save, self._handle, os.fsencode(folder))

    def export(self, folder: Path, name: str) -> None:
        """Writes NAME.h, NAME.c and NAME_test.c."""
        with self._lock:
            checked(lib.pinnace_export, self._handle, os.fsencode(folder), name.encode())

    def to_xarray(self, /, **inputs: ArrayLike) -> "xarray.Dataset":
        """The fields on a grid. Inputs that are not given span their range evenly."""
        import xarray

        free = [name for name in self.inputs if name not in inputs]
        count = max(2, min(101, round(1e6 ** (1 / max(1, len(free))))))
        nodes = {name: np.linspace(*ends, count) for name, ends in self.inputs.items()}
        nodes |= {name: np.asarray(values, dtype=float) for name, values in inputs.items()}
        axes = [name for name, values in nodes.items() if values.ndim]
        fields = self(**nodes | dict(zip(axes, np.ix_(*(nodes[name] for name in axes)), strict=True)))
        return xarray.Dataset(
            {name: (axes, values) for name, values in fields.items()},
            coords=nodes,
            attrs={"title": self.summary["title"], "status": self.status},
        )

    def plot(self, /, **inputs: float) -> "matplotlib.figure.Figure":
        """Each field as a line or a map, over the first two inputs not given. Others are at their middle."""
        import matplotlib.pyplot

        free = [name for name in self.inputs if name not in inputs]
        if self.inputs and not free:
            raise InputError(f"leave out at least one of {', '.join(self.inputs)}, to plot along it")
        fields = self.to_xarray(**inputs, **{name: sum(self.inputs[name]) / 2 for name in free[2:]})
        count = len(self.outputs)
        figure, panels = matplotlib.pyplot.subplots(
            1, count, figsize=(4.2 * count, 3.2), layout="constrained", squeeze=False
        )
        for name, panel in zip(self.outputs, panels.flat, strict=True):
            fields[name].T.plot(ax=panel)
        return figure

    def __reduce__(self) -> tuple[Callable[[Files], "Result"], tuple[Files]]:
        """A copy or a pickle holds the files, since the handle is this object's alone."""
        with folder_of(self) as folder:
            return _from_files, ({path.name: path.read_bytes() for path in pathlib.Path(folder).iterdir()},)

    def __repr__(self) -> str:
        return decode(lib.pinnace_result_text(self._handle)).rstrip()

    def _repr_html_(self) -> str | None:
        report = lib.pinnace_result_file(self._handle, b"report.html", None)
        if report is None:
            return None
        return (
            f'<iframe sandbox="allow-scripts" style="width: 100%; height: 720px; border: 0" '
            f'srcdoc="{html.escape(decode(report))}"></iframe>'
        )


def load(folder: Path) -> Result:
    """Reads a result that the command or `Result.save` wrote."""
    return Result(checked(lib.pinnace_load, os.fsencode(folder), None))


def _from_files(files: Files) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            pathlib.Path(folder, name).write_bytes(content)
        return load(folder)


@contextmanager
def folder_of(result: Result) -> Iterator[str]:
    """A temporary one."""
    with tempfile.TemporaryDirectory() as folder:
        result.save(folder)
        yield folder
