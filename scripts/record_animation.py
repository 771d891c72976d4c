"""Record lesson 01's widget in JupyterLab, as the README's looping animation."""

import argparse
import io
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from lab_driver import Lab, Widget, open_lab
from PIL import Image, ImageDraw

TARGET = Path(__file__).parents[1] / "docs" / "first-look.webp"
MAX_BYTES = 1_500_000
STEP, REST = 70, 1200  # milliseconds that a frame is shown, on the way and at a stop
STEPS = 6  # frames from one stop to the next
ARROW = np.array([(0, 0), (0, 22), (5, 17), (9, 25), (13, 23), (9, 15), (16, 15)])
TOUR = {  # the places to rest at in the photo, as shares of its sides, for each grid
    0: [(0.577, 0.577), (0.26, 0.44), (0.29, 0.29)],  # the large cow, its face, a far cow
    2: [(0.298, 0.298), (0.856, 0.279)],  # the far cows
}

Frame = tuple[Image.Image, int]


class Camera:
    """Moves the mouse over a widget, and takes pictures. A screenshot has no pointer of its own."""

    def __init__(self, lab: Lab, widget: Widget) -> None:
        self.lab, self.widget = lab, widget
        widget.root.evaluate("root => root.scrollIntoView({block: 'center'})")
        whole, picture = widget.root.bounding_box(), widget.picture.bounding_box()
        assert whole and picture
        self.corner = np.array([whole["x"] - 8, whole["y"] - 3])
        self.size = np.array([picture["width"] + 16, whole["height"] + 5])
        self.mouse: np.ndarray | None = None

    def glide(self, selector: str, across: float, down: float, nth: int = 0) -> Iterator[Frame]:
        """Go to a place in an element of the widget, and rest there."""
        box = self.widget.root.locator(selector).nth(nth).bounding_box()
        assert box
        goal = np.array([box["x"] + across * box["width"], box["y"] + down * box["height"]])
        way = [goal] if self.mouse is None else [*np.linspace(self.mouse, goal, STEPS + 1)[1:]]
        for step, self.mouse in enumerate(way, start=1):
            self.lab.page.mouse.move(*self.mouse.tolist())
            yield self.take(), REST if step == len(way) else STEP

    def take(self) -> Image.Image:
        """The widget, once two screenshots agree."""
        (x, y), (width, height) = self.corner.tolist(), self.size.tolist()
        shots: list[bytes] = []
        while len(shots) < 2 or shots[-1] != shots[-2]:
            self.lab.settle()
            shots.append(
                self.lab.page.screenshot(clip={"x": x, "y": y, "width": width, "height": height})
            )
        picture = Image.open(io.BytesIO(shots[-1])).convert("RGB")
        arrow = (ARROW + self.mouse - self.corner).flatten().tolist()
        ImageDraw.Draw(picture).polygon(arrow, fill="white", outline="black", width=2)
        return picture


def film(camera: Camera) -> Iterator[Frame]:
    """Visit the cows on the coarsest grid, and then on the finest."""
    for grid, stops in TOUR.items():
        if grid:
            yield from [*camera.glide("select", 0.6, 0.5, nth=1)][:-1]
            with camera.widget.changing():
                camera.widget.root.locator("select").nth(1).select_option(index=grid)
            yield camera.take(), REST
        for across, down in stops:
            yield from camera.glide(".pointable", across, down)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", type=Path, default=TARGET)
    target = parser.parse_args().target
    with TemporaryDirectory() as folder, open_lab(Path(folder)) as lab:
        lab.open("01_first_look")
        lab.run()
        pictures, durations = zip(*film(Camera(lab, lab.widgets()[0])), strict=True)
    pictures[0].save(
        file := io.BytesIO(), "WEBP", save_all=True, append_images=pictures[1:],
        duration=list(durations), loop=0, quality=80, method=6, minimize_size=True,
    )  # fmt: skip
    if file.tell() >= MAX_BYTES:
        raise SystemExit(f"It would take {file.tell():,} bytes; the limit is {MAX_BYTES:,}.")
    target.write_bytes(file.getvalue())
    print(f"{target}: {len(pictures)} frames, {sum(durations) / 1000} s, {file.tell() // 1000} kB")


if __name__ == "__main__":
    main()
