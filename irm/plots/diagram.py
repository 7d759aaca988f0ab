"""A drawing laid out in points, which keeps its proportions in axes of any size.

Its text scales with it and lies within its bounds, so nothing overlaps or is clipped that was
not so when it was laid out.
"""

import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike, NDArray

from irm.arrays import Floats
from irm.plots.style import new_figure

Points = Floats
INK, GREY = "#1c1c1c", "#555555"
LEADING = 1.25
DASHED, DOTTED = [(0, (3, 1.6))], [(0, (1, 1.6))]
#: In points: a page's 6.5 by 9 inches within their margins, and the least size of text there.
WIDEST, TALLEST, SMALLEST = 460.0, 640.0, 7.0
_MARGIN = 4.0
#: A small drawing is not blown up beyond this to fill its axes.
_MOST_ZOOM = 1.3
_SHARE = {"left": 0.0, "bottom": 0.0, "center": 0.5, "right": 1.0, "top": 1.0}


@lru_cache(4096)
def width_of(text: str, size: float, weight: str = "normal") -> float:
    font = FontProperties(size=size, weight=weight)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        width = text_to_path.get_text_width_height_descent(text, font, False)[0]
    # Another font will draw the wide scripts. Hinting also widens small text a little.
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return 1.04 * width + 0.4 * size * wide


def shortened(text: object, size: float, width: float, weight: str = "normal") -> str:
    """A user's text on one line, within this width."""
    whole = "".join(letter if letter.isprintable() else " " for letter in str(text)[:200])
    shown, letters = whole, len(whole)
    while letters > 1 and (found := width_of(shown, size, weight)) > width:
        letters = max(1, min(letters - 1, int(letters * width / found)))
        shown = whole[:letters].rstrip() + "…"
    return shown


def listed(text: str, size: float, width: float) -> str:
    """Names within this width. Only the first may be cut short."""
    return re.sub(r"(,| ·)[^,·]*…$", " …", shortened(text, size, width))


def room_of(axes: Axes) -> Points:
    """In points. A figure's layout may yet change it a little."""
    box = np.array(axes.get_position(original=True).size) * axes.figure.bbox.size
    return np.asarray(72 * box / axes.figure.dpi)


class _ScaledText(Text):
    def __init__(self, x: float, y: float, text: str, size: float, **style: Any) -> None:
        super().__init__(x, y, text, size=size, parse_math=False, usetex=False, **style)
        self._points = size

    def _rescale(self) -> None:
        start, end = self.get_transform().transform([(0, 0), (1, 0)])[:, 0]
        figure: Any = self.figure
        size = max(1.0, self._points * abs(end - start) * 72 / figure.dpi)
        if abs(size - float(self.get_fontsize())) > 0.01:
            self.set_fontsize(size)

    def draw(self, renderer: Any) -> None:
        self._rescale()
        super().draw(renderer)

    def get_window_extent(self, *arguments: Any, **options: Any) -> Any:
        self._rescale()
        return super().get_window_extent(*arguments, **options)


class Diagram:
    """The y axis points up."""

    def __init__(self) -> None:
        self.low, self.high = np.full(2, np.inf), np.full(2, -np.inf)
        self._parts: list[tuple[Callable[[Axes], Artist], Points]] = []

    @property
    def size(self) -> Points:
        return np.maximum(self.high - self.low, 0)

    def put(self, make: Callable[[Axes], Artist], covering: ArrayLike) -> None:
        corners = np.reshape(covering, (-1, 2))
        self.low = np.minimum(self.low, corners.min(axis=0, initial=np.inf))
        self.high = np.maximum(self.high, corners.max(axis=0, initial=-np.inf))
        self._parts.append((make, np.zeros(2)))

    def add(self, other: "Diagram", shift: ArrayLike) -> None:
        moved = np.asarray(shift, float)
        self.low = np.minimum(self.low, other.low + moved)
        self.high = np.maximum(self.high, other.high + moved)
        self._parts += [(make, own + moved) for make, own in other._parts]

    def text(
        self,
        at: ArrayLike,
        text: str,
        size: float,
        ha: str = "center",
        va: str = "center",
        upright: bool = False,
        **style: Any,
    ) -> None:
        """One line. If `upright` it reads upwards, and `ha` and `va` still hold on the page."""
        x, y = np.asarray(at, float)
        extent = np.array([width_of(text, size, style.get("weight", "normal")), LEADING * size])
        extent = extent[::-1] if upright else extent
        low = (x, y) - extent * (_SHARE[ha], _SHARE[va])
        baseline = "center_baseline" if va == "center" and not upright else va
        style = {"color": INK, "zorder": 5, "rotation": 90 * upright, **style}
        self.put(
            lambda _: _ScaledText(x, y, text, size, ha=ha, va=baseline, **style),
            [low, low + extent],
        )

    def lines(self, paths: Any, **style: Any) -> None:
        if len(paths):
            self.put(lambda _: LineCollection(paths, **style), np.concatenate(paths))

    def polygons(self, shapes: Sequence[Any], **style: Any) -> None:
        if len(shapes):
            self.put(lambda _: PolyCollection(shapes, **style), np.concatenate(shapes))

    def patch(self, patch: Patch) -> None:
        self.put(lambda _: patch, patch.get_extents().get_points())

    def image(self, pixels: NDArray[Any], low: ArrayLike, high: ArrayLike) -> None:
        """Colours, with the first row at the top."""
        (left, bottom), (right, top) = np.asarray(low, float), np.asarray(high, float)

        def make(axes: Axes) -> Artist:
            extent = left, right, bottom, top
            image = AxesImage(axes, interpolation="none", origin="upper", extent=extent)
            image.set_data(pixels)
            return image

        self.put(make, [(left, bottom), (right, top)])

    def draw(self, axes: Axes | None = None) -> Figure:
        """In these axes, or in a figure of its own size."""
        needed = self.size + 2 * _MARGIN
        if axes is None:
            width, height = np.maximum(needed, 90) / 72
            axes = new_figure(width, height, layout="none").add_axes((0, 0, 1, 1))
        room = room_of(axes)
        zoom = min(_MOST_ZOOM, float((room / needed).min()))
        for make, shift in self._parts:
            artist = make(axes)
            placed = Affine2D().translate(*shift) + axes.transData
            if isinstance(artist, EllipseCollection):
                artist.set_offset_transform(placed)
            else:
                artist.set_transform(placed)
            artist.set_in_layout(False)
            if isinstance(artist, AxesImage):
                axes.add_image(artist)
            else:
                axes.add_artist(artist)
            if isinstance(artist, Patch | LineCollection):
                artist.set(linewidth=np.multiply(artist.get_linewidth(), max(zoom, 0.6)).tolist())
        middle = (self.low + self.high) / 2 if self._parts else np.zeros(2)
        low, high = middle - room / zoom / 2, middle + room / zoom / 2
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        axes.set_axis_off()
        figure: Any = axes.figure
        return figure.figure  # a subfigure's is the whole figure


def titled(diagram: Diagram, title: str, size: float = 11) -> Diagram:
    diagram.text(
        ((diagram.low + diagram.high)[0] / 2, diagram.high[1] + 6), title, size, va="bottom"
    )
    return diagram


def noted(diagram: Diagram, note: str) -> Diagram:
    below = (diagram.low + diagram.high)[0] / 2, diagram.low[1] - 6
    diagram.text(below, note, 8, va="top", color=GREY)
    return diagram


def side_by_side(diagrams: Sequence[Diagram], gap: float = 20) -> Diagram:
    """With their middles level."""
    whole, left = Diagram(), 0.0
    for part in diagrams:
        whole.add(part, (left - part.low[0], -(part.low + part.high)[1] / 2))
        left += part.size[0] + gap
    return whole


def stacked(diagrams: Sequence[Diagram], gap: float = 20) -> Diagram:
    whole, top = Diagram(), 0.0
    for part in diagrams:
        whole.add(part, (-(part.low + part.high)[0] / 2, top - part.high[1]))
        top -= part.size[1] + gap
    return whole


def with_key(
    diagram: Diagram, entries: Sequence[tuple[str, dict[str, Any]]], widest: float = WIDEST
) -> Diagram:
    key = key_of(entries, min(max(diagram.size[0], 260), widest))
    return stacked([diagram, key], 12) if entries else diagram


def key_of(entries: Sequence[tuple[str, dict[str, Any]]], width: float) -> Diagram:
    """In columns: for each entry a swatch, or with "colors" a line, and its text."""
    texts = [shortened(text, 8, 190) for text, _ in entries]
    step = max((width_of(text, 8) for text in texts), default=0) + 30
    columns = int(np.clip(width // step, 1, max(len(texts), 1)))
    key, square = Diagram(), np.array([(0, -4), (9, -4), (9, 4), (0, 4)])
    for number, (text, (_, style)) in enumerate(zip(texts, entries, strict=True)):
        column, row = divmod(number, -(-len(texts) // columns))
        at = np.array([column * step, -13.0 * row])
        if "colors" in style:
            key.lines([at + [(-7, 0), (10, 0)]], **style)
        else:
            key.polygons([square + at], **style)
        key.text(at + (14, 0), text, 8, ha="left")
    return key
