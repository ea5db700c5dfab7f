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
import json
import math
import re
from collections.abc import Iterable, Mapping
from importlib import resources
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from transnet.formats.text import as_text_cell
from transnet.results.folder import replacing
from transnet.version import __version__
from transnet.view.blocks import Block, Summary, Table
from transnet.view.style import any_glyphs, printable
from transnet.wording import GAP, rounded

_HEADING = re.compile(r'<section id="([^"]*)"><h2>(.*?)</h2>', re.DOTALL)
_SVG_WIDTH = re.compile(rb'<svg [^>]*?width="([\d.]+)pt"')
_CALLOUTS = {
    "answer": "What was measured",
    "notes": "Notes",
    "advice": "Advice",
    "caution": "Caution",
    "failures": "Cells that failed",
}
_MOST_HELD_ROWS = 1000  # of a table that the folder has too
_LEAST_SCALE = 0.82  # Pixels for each point of a figure. Where that is too wide it scrolls, and its text stays legible.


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
            style=Markup("".join(map(asset, ("page.css", "network.css", "player.css")))),
            script=Markup("".join(map(asset, ("network.js", "page.js", "charts.js", "behaviour.js", "player.js")))),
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


def blocks(parts: Iterable[Block], most: int = 2000) -> Markup:
    """Return the blocks of a summary, with at most `most` rows of a table."""

    def block(part: Block) -> Markup:
        if isinstance(part, Table):
            frame = pd.DataFrame(part.columns)
            return table(frame, part.caption, most, values=part.values, file=part.file, is_whole=part.is_whole)
        if part.kind == "small":
            return paragraph(" ".join(part.lines), "small")
        return callout(_CALLOUTS[part.kind], part.lines, part.kind if part.kind in ("answer", "notes") else "advice")

    return joined(map(block, parts))


def notebook(summary: Summary, *pictures: Markup) -> Markup:
    """Return a summary for Jupyter, without scripts or style sheets, so that any viewer keeps it."""
    heading = tag("p", tag("strong", summary.title), Markup("<br>"), tag("small", summary.about))
    parts = (
        joined(
            _grid(pd.DataFrame(part.columns), part.caption, 30)
            if isinstance(part, Table)
            else map(paragraph, part.lines)
        )
        for part in summary.blocks
    )
    frame = Markup('<div style="flex: 0 1 28rem; display: grid">{}</div>')
    row = Markup('<div style="display: flex; flex-wrap: wrap; gap: 1rem; align-items: center">{}</div>')
    return tag("div", heading, *parts, row.format(joined(map(frame.format, pictures))))


def facts(values: Mapping[Any, object]) -> Markup:
    """Return labelled values."""
    return tag(
        "dl", *(tag("div", tag("dt", key), tag("dd", cell(value))) for key, value in values.items()), kind="facts"
    )


def terms(meanings: Mapping[str, str]) -> Markup:
    """Return words with their meanings, in small print."""
    return tag(
        "dl", *(tag("div", tag("dt", word), tag("dd", meaning)) for word, meaning in meanings.items()), kind="terms"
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


def _for_spreadsheet(value: object) -> object:
    if isinstance(value, Markup):
        value = value.striptags()
    if cell(value) == GAP:
        return ""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        number = float(value)
        return int(number) if number.is_integer() and abs(number) < 2**53 else float(f"{number:.6g}")
    return as_text_cell(printable(" ".join(str(value).split())))


def _grid(frame: pd.DataFrame, caption: str, most: int) -> tuple[Markup, Markup]:
    """A table's first rows, and its caption."""
    starts = [' class="number"' if pd.api.types.is_numeric_dtype(kind) else "" for kind in frame.dtypes]

    def row(name: str, values: Iterable[object]) -> str:
        cells = (f"<{name}{start}>{cell(value)}</{name}>" for start, value in zip(starts, values, strict=True))
        return f"<tr>{''.join(cells)}</tr>"

    body = "\n".join(row("td", values) for values in frame.head(most).itertuples(index=False, name=None))
    grid = f"<table><thead>{row('th', frame.columns)}</thead><tbody>{body}</tbody></table>"
    if len(frame) > most:
        caption += f" The first {most:,} of {len(frame):,} rows are shown."
    return Markup(grid), paragraph(caption, "small")


def table(
    frame: pd.DataFrame,
    caption: str = "",
    most: int = 200,
    *,
    values: pd.DataFrame | None = None,
    file: str = "",
    is_whole: bool = True,
) -> Markup:
    """Return the first `most` rows of a table, without its index, and say how many were left out.

    Readers can copy and download all of it: `values`, which begins with the same rows, if that is given. `file` names
    the download. The results folder has a file of that name, to which the page refers if the table is very long or
    not `is_whole`.
    """
    values = frame if values is None else values
    if file and len(values) > _MOST_HELD_ROWS:
        values, is_whole = values.head(min(most, len(frame))), False
    rows = [list(map(_for_spreadsheet, row)) for row in [values.columns, *values.itertuples(index=False)]]
    sheet = json.dumps(rows, separators=(",", ":"), ensure_ascii=False)
    grid, below = _grid(frame, caption, most)
    holder = Markup('<div class="scroll" tabindex="0" data-rows="{}" data-name="{}"{}>{}</div>')
    return holder.format(sheet, file.removesuffix(".csv"), "" if is_whole else " data-excerpt", grid) + below


def rendered(drawing: Figure | bytes) -> bytes:
    """Return a figure as the content of an SVG file, the same each time."""
    if isinstance(drawing, bytes):
        return drawing
    with any_glyphs():
        drawing.savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})
    return content.getvalue()


def write_picture(drawing: Figure, path: Path) -> bytes:
    """Write an SVG file and return its content, so that a page can show it without rendering it again."""
    content = rendered(drawing)
    with replacing(path) as draft:
        draft.write_bytes(content)
    return content


def image(drawing: Figure | bytes, description: str) -> Markup:
    """Return an image that holds a figure, or what `rendered` made of one."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(rendered(drawing)).decode()}"
    return Markup('<img alt="{}" src="{}">').format(text(description), source)


def figure(drawing: Figure | bytes, caption: str, name: str = "") -> Markup:
    """Return an `image` with a caption, whose first sentence also describes it to those who cannot see it.

    Its download has the `name`, or else that of its section.
    """
    content = rendered(drawing)
    width = _SVG_WIDTH.search(content)
    holder = Markup('<div class="pan" data-name="{}" style="--least:{:.0f}px">{}</div>')
    least = _LEAST_SCALE * float(width[1]) if width else 0
    picture = holder.format(name, least, image(content, caption.partition(". ")[0]))
    return tag("figure", picture, tag("figcaption", caption))


MEANINGS = {
    "Loss": "How far a network's expression is from the ideal: the squared error, averaged over conditions. "
    "0 is a perfect match. A plug-in may give another loss, or a fitness whose negative is the loss.",
    "Epsilon (ε)": "The goal. A replicate succeeds when its loss is at most this.",
    "Floor": "No network within the constraints can have a lower loss. A goal below it cannot be "
    "met, however long evolution runs: the target cannot be represented.",
    "Factor": "A transcription factor whose level the environment sets. An output is a gene with a target: an ideal "
    "level in each condition.",
    "Intermediate": "A gene between the factors and the outputs. It has no target of its own.",
    "True, spurious, missed": "A true regulator is one that the target depends on. Any other that matters is spurious, "
    "and a true one that the network does without is missed.",
    "Gate": "How a gene turns its regulators' weighted levels into its own: it adds them (linear), adds them and "
    "saturates at −1, off, and +1, on (sigmoid), switches (threshold), multiplies them (product), or is a NAND or NOR.",
    "Basal level": "What a gene adds to its regulators' weighted sum. It sets how much they must do to turn it on.",
    "Knockout cost": "How much the loss rises when a gene or factor regulates nothing.",
    "Width of a line": "The size of its weight; into a threshold gene, beside that gene's largest. Point at a line, "
    "or tap it, to read the weight.",
    "Neutral": "Knocking it out changes the loss too little for selection to notice. It is drawn faintly.",
    "Minor gene": "It has at most 0.1% of its layer's summed knockout effect, so it does not count as live. It is "
    "drawn faintly, with its edges.",
    "In brackets": "A 95% confidence interval: the values that the replicates are consistent with. "
    "More replicates narrow it.",
    "Evaluation": "One network scored. The budget counts them.",
    "Cell": "One combination of the settings compared, with all its replicates.",
}


def explained(words: Iterable[str]) -> Markup:
    return terms({word: MEANINGS[word] for word in words})


def loss_words(has_epsilon: bool, has_floor: bool) -> list[str]:
    words = {"Loss": True, "Epsilon (ε)": has_epsilon, "Floor": has_floor}
    return [word for word, is_used in words.items() if is_used]
