"""Solves the control examples and draws the pictures of docs/gallery.md.

python bench/gallery.py build/pinnace [EXAMPLE ...]
"""

from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np
from driver import BENCH, Array, Pinnace, open_pinnace, parser_for
from matplotlib.axes import Axes
from PIL import Image

PICTURES = BENCH.parent / "docs" / "pictures"
SAMPLES = 161


@dataclass
class Picture:
    tol: float
    ends: dict[str, float]  # the coordinates that are drawn, each from 0
    panels: list[str]  # each names its fields, which share axes
    held: tuple[str, float] | None = None


GALLERY = {
    "poisson": Picture(1e-4, {"x": 1, "y": 1}, ["T", "f"]),
    "bounded-rod": Picture(1e-2, {"t": 1.58, "x": 1}, ["y", "u"]),
    "radiating-rod": Picture(3e-3, {"t": 1, "x": np.pi / 4}, ["y", "u"]),
    "wall-flux": Picture(1e-3, {"x": 1, "y": 1}, ["T", "wall"]),
    "steel-slab": Picture(1e-2, {"t": 900, "x": 0.04}, ["T", "q"]),
    "zone-heaters": Picture(3e-3, {"t": 2, "x": 1}, ["T", "left right"]),
    "rod-open-loop": Picture(1e-2, {"t": 2, "x": 1}, ["T", "u"]),
    "heat-limit": Picture(2e-2, {"t": 1, "x": 1}, ["T", "u"]),
    "van-der-pol": Picture(1e-2, {"t": 10}, ["p v", "u"]),
    "heat-reach": Picture(1e-3, {"t": 1, "x": 1}, ["y", "u"]),
    "burgers": Picture(3e-3, {"t": 1, "x": 1}, ["y", "u"]),
    "lotka-volterra": Picture(3e-3, {"t": 3, "x": 1}, ["prey", "release"]),
    "herding": Picture(3e-3, {"x1": 1, "x2": 1}, ["y", "u"], ("t", 0.9)),
}


def draw_panel(axes: Axes, points: dict[str, Array], fields: dict[str, Array]) -> None:
    """A map, or lines if the fields vary along the first coordinate alone."""
    (across, abscissae), *others = points.items()
    axes.set_xlabel(across)
    first = next(iter(fields.values()))
    if not others or np.allclose(first, first[0], rtol=1e-9, atol=0):
        for name, values in fields.items():
            axes.plot(np.atleast_2d(abscissae)[0], np.atleast_2d(values)[0], label=name)
        axes.grid(alpha=0.3)
        if len(fields) > 1:
            axes.legend()
    else:
        upward, ordinates = others[0]
        axes.set_ylabel(upward)
        plt.colorbar(axes.pcolormesh(abscissae, ordinates, first, shading="gouraud"), ax=axes)


def draw(pinnace: Pinnace, example: str, picture: Picture) -> None:
    summary, _ = pinnace.solve(example, "--tol", picture.tol)
    print(f"{example} --tol {picture.tol:g}: {summary['status']}, cost {summary['cost']:.4g}", flush=True)
    grids = np.meshgrid(*(np.linspace(0, end, SAMPLES) for end in picture.ends.values()))
    points, where = dict(zip(picture.ends, grids, strict=True)), ""
    if picture.held:
        name, value = picture.held
        points[name], where = np.full_like(grids[0], value), f" at {name} = {value:g}"
    fields = pinnace.evaluate(pinnace.result, points)
    figure, row = plt.subplots(1, 2, figsize=(7.6, 2.7), dpi=100, layout="constrained")
    for axes, role, panel in zip(row, ["state", "control"], picture.panels, strict=True):
        draw_panel(axes, points, {name: fields[name] for name in panel.split()})
        axes.set_title(f"{role}: {', '.join(panel.split())}{where}", fontsize=11)
    path = PICTURES / f"{example}.png"
    figure.savefig(path)
    plt.close(figure)
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "examples", nargs="*", metavar="EXAMPLE", help=f"all by default: {', '.join(GALLERY)}"
    )
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.examples) - set(GALLERY):
        parser.error(f"no picture of: {', '.join(sorted(unknown))}")
    with open_pinnace(arguments) as pinnace:
        for example in arguments.examples or GALLERY:
            draw(pinnace, example, GALLERY[example])


if __name__ == "__main__":
    main()
