"""A result's files, read by the programs that they are for."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from command import run


def test_the_model_loads_with_the_safetensors_package(ode: Path) -> None:
    safetensors = pytest.importorskip("safetensors")
    with safetensors.safe_open(ode / "model.safetensors", "numpy") as file:
        assert file.get_tensor("weights").size > 0
        assert file.metadata()["version"] == "1" and "y_t = y/2 + u" in file.metadata()["problem"]


def test_the_vtk_file_has_each_value_at_its_point_and_time(plate: Path) -> None:
    def numbers(text: str | None) -> list[float]:
        return [float(word) for word in (text or "").split()]

    grid = ElementTree.parse(plate / "solution.vtr").getroot()[0]
    xs, zs, _ = (numbers(array.text) for array in grid.findall("Piece/Coordinates/DataArray"))
    assert numbers(grid.get("WholeExtent")) == [0, len(xs) - 1, 0, len(zs) - 1, 0, 0]
    arrays = {array.get("Name"): array for array in grid.findall("Piece/PointData/DataArray")}
    for t, array in [(1, arrays["y"]), (0.35, arrays["y at t = 0.35"])]:
        assert numbers(array.text) == pytest.approx([t + x + 2 * z for z in zs for x in xs], abs=1e-3)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_draws_offline_and_its_title_stays_text(plate: Path, tmp_path: Path) -> None:
    browser = ("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking")
    page = run(*browser, f"--user-data-dir={tmp_path}", "--dump-dom", (plate / "report.html").as_uri()).stdout
    shown = page[page.index("<main>") : page.index("</main>")]
    assert '<body data-drawn="all">' in page and "<title>taken" not in page
    assert "<h1>&lt;/script&gt;&lt;script&gt;" in shown
    assert shown.index('class="verdict verified"') < shown.index("The problem") < shown.index("State y")
    assert re.search(r'<canvas[^>]* width="\d+"', shown) and 'type="range"' in shown
