"""The frame of every report: one HTML file that needs no network.

Each function returns `Markup` and escapes whatever it is given that is not `Markup` already, so users' text
stays text. `transnet.view.report.player.player` adds networks.

Examples
--------
>>> html = page("A < B?", [section("Scores", paragraph("In short."), table(pd.DataFrame({"R²": [0.9]})))])
>>> "A &lt; B?" in html
True
"""

import base64
import functools
import io
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from importlib import resources
from numbers import Integral, Real
from pathlib import Path

import pandas as pd
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from transnet.results.folder import replacing
from transnet.version import __version__
from transnet.view.style import any_glyphs, printable
from transnet.wording import GAP, rounded

_HEADING = re.compile(r'<section id="([^"]*)"><h2>(.*?)</h2>', re.DOTALL)


@functools.cache
def asset(name: str) -> str:
    """Return the text of a file in the folder assets."""
    return resources.files("transnet.view.report").joinpath("assets", name).read_text("utf-8")


def text(content: object) -> Markup:
    """Return `content` as HTML."""
    return content if isinstance(content, Markup) else escape(printable(str(content).replace("\t", " ")))


def joined(parts: Iterable[object]) -> Markup:
    """Return `parts` one after another, without those that are empty or None."""
    return Markup("\n").join(text(part) for part in parts if part)


def tag(name: str, *content: object, kind: str = "") -> Markup:
    """Return an element of the CSS class `kind`, or nothing if it would be empty."""
    opening = Markup('<{} class="{}">').format(name, kind) if kind else Markup("<{}>").format(name)
    return opening + joined(content) + Markup("</{}>").format(name) if any(content) else Markup()


def page(title: str, sections: Iterable[Markup], *, lead: Iterable[object] = (), about: str = "") -> str:
    """Return a whole document: `about` in small print, the title, the `lead`, links to the sections, and those."""
    body = joined(sections)
    links = (Markup('<a href="#{}">{}</a>').format(*map(Markup, found)) for found in _HEADING.findall(body))
    return str(
        Markup(asset("page.html")).format(
            title=text(title),
            about=text(about),
            lead=joined(lead),
            links=joined(links),
            body=body,
            version=__version__,
            style=Markup(asset("page.css")),
            script=Markup(asset("player.js")),
        )
    )


def section(title: str, *content: object) -> Markup:
    """Return a titled section, or nothing if it has no content."""
    anchor = re.sub(r"\W+", "-", title.lower()).strip("-")
    template = Markup('<section id="{}"><h2>{}</h2>\n{}</section>')
    return template.format(anchor, text(title), joined(content)) if any(content) else Markup()


def paragraph(content: str | None, kind: str = "") -> Markup:
    """Return a paragraph for each block of text. `kind` may be "small"."""
    blocks = [content] if isinstance(content, Markup) else re.split(r"\n\s*\n", (content or "").strip())
    return joined(tag("p", block, kind=kind) for block in blocks)


def callout(title: str, sentences: Iterable[str], kind: str = "answer") -> Markup:
    """Return sentences in a box whose `kind` is "answer", "advice" or "notes"; nothing if there are none."""
    body = joined(map(paragraph, sentences))
    return tag("div", tag("h2", title), body, kind=f"callout {kind}") if body else Markup()


def facts(values: Mapping[str, object]) -> Markup:
    """Return labelled values."""
    return tag(
        "dl", *(tag("div", tag("dt", key), tag("dd", cell(value))) for key, value in values.items()), kind="facts"
    )


def columns(*content: object) -> Markup:
    """Return parts side by side, or one below another on a narrow screen."""
    return tag("div", *(tag("div", part) for part in content), kind="columns")


def folded(summary: str, *content: object) -> Markup:
    """Return content that the reader opens."""
    return tag("details", tag("summary", summary), *content)


def cell(value: object) -> Markup:
    """Return a value as a table shows it: counts in full, other numbers to three figures, gaps as a dash."""
    if value is None or value is pd.NA or (isinstance(value, Real) and math.isnan(value)):
        return Markup(GAP)
    if isinstance(value, Real) and not isinstance(value, bool):
        return Markup((f"{value:,.0f}" if isinstance(value, Integral) else rounded(float(value))).replace("-", "−"))
    return text(value)


def table(frame: pd.DataFrame, caption: str = "", most: int = 200) -> Markup:
    """Return the first `most` rows of a table, without its index, and say how many were left out."""
    starts = [' class="number"' if pd.api.types.is_numeric_dtype(kind) else "" for kind in frame.dtypes]

    def row(name: str, values: Iterable[object]) -> str:
        cells = (f"<{name}{start}>{cell(value)}</{name}>" for start, value in zip(starts, values, strict=True))
        return f"<tr>{''.join(cells)}</tr>"

    body = "\n".join(row("td", values) for values in frame.head(most).itertuples(index=False, name=None))
    grid = f"<table><thead>{row('th', frame.columns)}</thead><tbody>{body}</tbody></table>"
    left_out = f" The first {most:,} of {len(frame):,} rows are shown." * (len(frame) > most)
    return Markup(f'<div class="scroll" tabindex="0">{grid}</div>') + paragraph(caption + left_out, "small")


def rendered(drawing: Figure, kind: str = "svg") -> bytes:
    """Return a figure as the content of an "svg" or "png" file, the same each time."""
    content = io.BytesIO()
    with any_glyphs() if kind == "svg" else nullcontext():
        drawing.savefig(content, format=kind, metadata={"Date": None} if kind == "svg" else None)
    return content.getvalue()


def write_picture(drawing: Figure, path: Path) -> bytes:
    """Write an SVG file and return its content, so that a page can show it without rendering it again."""
    content = rendered(drawing)
    with replacing(path) as draft:
        draft.write_bytes(content)
    return content


def image(drawing: Figure | bytes, description: str) -> Markup:
    """Return an image that holds a figure, or what `rendered` made of one."""
    content = drawing if isinstance(drawing, bytes) else rendered(drawing)
    source = f"data:image/{'png' if content[1:4] == b'PNG' else 'svg+xml'};base64,{base64.b64encode(content).decode()}"
    return Markup('<img alt="{}" src="{}">').format(text(description), source)


def figure(drawing: Figure | bytes, caption: str) -> Markup:
    """Return an `image` with a caption, whose first sentence also describes it to those who cannot see it."""
    return tag("figure", image(drawing, caption.partition(". ")[0]), tag("figcaption", caption))
