"""The look that all figures share: colours, the figure class, and users' text kept as text."""

import functools
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
ORANGE = "#E69F00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
YELLOW = "#F0E442"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, "#000000", YELLOW)

INK = "#222222"
GREY = "#777777"
PAPER = "#FFFFFF"

ACTIVATION = BLUE
REPRESSION = VERMILION
UNSIGNED = GREY
TRUE = GREEN
SPURIOUS = ORANGE
MISSED = GREY

_SAVING: Any = {"svg.fonttype": "none", "svg.hashsalt": "transnet", "pdf.fonttype": 42, "ps.fonttype": 42}
_NOT_PRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


class PublicationFigure(Figure):
    """A figure whose text stays editable in SVG and PDF, and which Jupyter shows without pyplot."""

    def savefig(self, fname: Any, **options: Any) -> None:
        """Save as `matplotlib.figure.Figure.savefig` does, at 200 dots an inch unless told otherwise."""
        fit_fonts(self)
        with matplotlib.rc_context(_SAVING):
            super().savefig(fname, **{"dpi": 200, **options})

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue(), {"width": round(self.get_figwidth() * 100)}


def new_figure(width: float = 6.4, height: float = 4.0, **options: Any) -> Figure:
    """Return an empty figure that needs no display and that pyplot does not track.

    Parameters
    ----------
    width, height
        The size in inches.
    **options
        Passed to `matplotlib.figure.Figure`. The layout is "constrained" unless given.

    Examples
    --------
    >>> ax = new_figure(5, 3).subplots()
    """
    defaults: dict[str, Any] = {"figsize": (width, height), "layout": "constrained", "facecolor": PAPER}
    return PublicationFigure(**(defaults | options))


@functools.cache
def faded(colour: str, strength: float = 0.25) -> str:
    """Return a colour as it looks on white paper with only `strength` of its ink."""
    red, green, blue = (1 - strength * (1 - level) for level in to_rgb(colour))
    return to_hex((red, green, blue))


@functools.cache
def _installed_fonts() -> list[str]:
    """Plain sans-serif faces first. Matplotlib's own list would lack any that were installed after its first use."""
    return sorted(font_manager.findSystemFonts(), key=lambda path: ("sans" not in path.lower(), len(path), path))


@functools.cache
def _family_with(letter: str) -> str | None:
    for path in _installed_fonts():
        with suppress(RuntimeError, OSError):  # not every file there is a font that FreeType reads
            font = FT2Font(path)
            if font.scalable and font.get_char_index(ord(letter)):
                font_manager.fontManager.addfont(path)
                return font.family_name
    return None


def with_letters(font: font_manager.FontProperties, text: str) -> font_manager.FontProperties:
    """Return `font`, backed by installed fonts for the letters of `text` that it lacks."""
    if text.isascii():
        return font
    face = font_manager.get_font(font_manager.findfont(font))
    lacking = [letter for letter in text if letter.isprintable() and not face.get_char_index(ord(letter))]
    backed = font.copy()
    backed.set_family(list(dict.fromkeys([*font.get_family(), *filter(None, map(_family_with, lacking))])))
    return backed


def fit_fonts(figure: Figure) -> Figure:
    """Give each text of a figure fonts that have its letters, and return the figure."""
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontproperties(with_letters(text.get_fontproperties(), text.get_text()))
    return figure


def figure_of(ax: Axes) -> Figure:
    """Return the whole figure of axes that have been drawn in. A user's own figure gets its fonts now."""
    figure = ax.figure.figure
    return figure if isinstance(figure, PublicationFigure) else fit_fonts(figure)


@contextmanager
def any_glyphs() -> Iterator[None]:
    """Hush matplotlib about letters that its font lacks, where a browser will draw them with its own."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def printable(text: object) -> str:
    """Return `text` with a replacement mark for each control character, which would break an SVG file."""
    return _NOT_PRINTABLE.sub("\ufffd", str(text))


def plain(text: object) -> str:
    r"""Return `text` escaped so that matplotlib prints it as typed, and not as mathematics.

    Examples
    --------
    >>> print(plain("a$b_c$"))
    a\$b_c\$
    """
    return printable(text).replace("$", r"\$")
