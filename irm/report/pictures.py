"""The pictures of one page, in few bytes."""

import gzip
import io
import re
from base64 import b64decode, b64encode

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from irm.plots.style import save_figure

_BITMAP = re.compile(rb'(?<=xlink:href="data:image/png;base64,)[^"]+')
#: In bytes of base 64; in steps of 255, which rounding takes an ink apart; and a count.
_LARGE, _SAME_INK, _SHADES = 60_000, 40, 24


class Pictures:
    """Each level has the same links and cells, so the levels out of view share their bitmaps."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self.bitmaps: list[str] = []

    def address(self, figure: Figure) -> str:
        """For a picture that must show without scripts."""
        svg = _BITMAP.sub(lambda found: _smaller(found[0]), _svg(figure))
        return "data:image/svg+xml;base64," + b64encode(svg).decode()

    def packed(self, figure: Figure) -> str:
        """Compressed, with numbers in place of its bitmaps. The page's script unpacks it."""
        return b64encode(gzip.compress(_BITMAP.sub(self._shared, _svg(figure)), mtime=0)).decode()

    def _shared(self, found: re.Match[bytes]) -> bytes:
        if found[0] not in self._numbers:
            self._numbers[found[0]] = len(self.bitmaps)
            self.bitmaps.append(_smaller(found[0]).decode())
        return b"%d" % self._numbers[found[0]]


def _svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    save_figure(figure, buffer, format="svg", dpi=150, metadata={"Date": None})
    return buffer.getvalue()


def _smaller(bitmap: bytes) -> bytes:
    """A mass of lines in one ink needs only some shades of opacity. Other bitmaps stay exact."""
    if len(bitmap) < _LARGE:
        return bitmap
    pixels = np.asarray(Image.open(io.BytesIO(b64decode(bitmap))).convert("RGBA"))
    inks = pixels[pixels[..., 3] > 0, :3]
    if not len(inks) or np.ptp(inks, axis=0).max() > _SAME_INK:
        return bitmap
    # The steps are finest where lines are faint.
    shades = np.rint((_SHADES - 1) * np.sqrt(pixels[..., 3] / 255)).astype(np.uint8)
    opacities = np.rint(255 * np.linspace(0, 1, _SHADES) ** 2).astype(np.uint8)
    image, buffer = Image.fromarray(shades), io.BytesIO()
    image.putpalette(np.median(inks, axis=0).astype(np.uint8).tobytes() * _SHADES)
    image.save(buffer, "png", transparency=opacities.tobytes())
    return b64encode(buffer.getvalue())
