"""The report's network player. Every shape is placed here; the page's script only shows and hides them."""

import json
import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
from markupsafe import Markup
from matplotlib.transforms import Bbox

from transnet.view.network.drawing import bounds_of
from transnet.view.network.key import (
    BASAL,
    drawing_order,
    edge_look,
    full_weight,
    gene_look,
    key_names,
    mark_regulators,
)
from transnet.view.network.layout import SharedLayout
from transnet.view.network.matrix import is_tangled
from transnet.view.network.shapes import MOST_BOXES, Edge, gene_boxes, routes
from transnet.view.network.svg import edge_svg, gene_svg, key_html, matrix_svg, view_box
from transnet.view.plot.history import loss_range, settles_early
from transnet.view.plot.muller import Bands
from transnet.view.report import page
from transnet.view.report.behaviour import for_json
from transnet.view.report.film import Film, Frame
from transnet.view.report.page import explained, loss_words
from transnet.view.style import printable

_CURVE_POINTS = 300
_BAND_STEPS = 400


def player(films: Sequence[Film], choice: str = "Replicate", first: int = 0, *, has_panels: bool = False) -> Markup:
    """Return a player, for a `page`, in which the reader picks a film and moves through its frames.

    Parameters
    ----------
    films
        From `Film.of(run, replicate, frames)`. The caller bounds their size.
    choice
        What the reader picks. The page's address keeps it under this name.
    first
        The film that is shown at first. `film_link` leads to any other.
    has_panels
        Whether the page also shows the films' last networks `side_by_side`.
    """
    names: set[str] = set()
    keys = [film.key for film in films]
    if len(set(keys)) < len(keys) or not all(keys):
        keys = [str(index) for index in range(len(films))]
    shown = [{"key": key, **_film_data(film, names, has_panels)} for key, film in zip(keys, films, strict=True)]
    data = {"choice": choice.lower(), "first": first, "films": shown}
    # With no "<" in it, no name can end the script element.
    text = json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False).replace("<", "\\u003c")
    words = loss_words(any(film.epsilon is not None for film in films), any(film.floor is not None for film in films))
    is_used = {
        "Factor": True,
        "Intermediate": "intermediate" in names,
        "Width of a line": not all(film["isMatrix"] for film in shown),
        "True, spurious, missed": names & {"true regulator", "spurious regulator", "missed regulator"},
        "Gate": any(name.endswith(" gate") for name in names),
        "Basal level": BASAL in names,
        "Knockout cost": any(film.behaviour for film in films),
        "Neutral": names & {"neutral gene", "neutral edge"},
        "Minor gene": "minor gene" in names,
    }
    terms = explained(words + [word for word in is_used if is_used[word]])
    return Markup(page.asset("player.html")).format(choice=choice, key=key_html(names), terms=terms, data=Markup(text))


def film_link(content: object, film: Film, choice: str = "Replicate") -> Markup:
    """Return a link that shows a film in the page's first player."""
    return Markup('<a href="?{0}={1}" data-film="{1}">{2}</a>').format(choice.lower(), film.key, content)


def side_by_side(left: int, right: int, gallery: Sequence[int] = ()) -> Markup:
    """Return the last networks of two films that the reader chooses, then those of the `gallery`.

    Films go by their places in the page's first player, which `has_panels`.
    """
    side = Markup(
        '<div data-side="{0}" data-first="{1}"><label class="choice"><span>{2}</span>'
        '<select autocomplete="off"></select></label><figure></figure></div>'
    )
    pair = page.tag("div", side.format("left", left, "Left"), side.format("right", right, "Right"), kind="pair")
    panels = [Markup('<figure data-panel="{}"></figure>').format(index) for index in gallery]
    return page.joined([pair, panels and page.tag("h3", "Every cell"), page.tag("div", *panels, kind="gallery")])


def _wiring(graph: nx.DiGraph) -> Hashable:
    """All that decides how a graph is marked and routed. Most mutations move a weight and leave this alone."""
    return (
        tuple(graph.edges(data="neutral")),
        tuple((node, data.get("neutral"), data.get("minor")) for node, data in graph.nodes.items()),
        str(graph.graph.get("true_regulators")),
    )


def _film_data(film: Film, names: set[str], has_panel: bool) -> dict[str, Any]:
    return {
        "label": printable(film.label),
        "name": printable(film.name or film.label),
        "result": printable(film.result),
        "epsilon": for_json(film.epsilon),
        "floor": for_json(film.floor),
        "leftOut": film.left_out,
        **_drawn(film, names),
        # A panel needs no room for the wirings on the way, and no scale for their weights.
        "panel": _drawn(replace(film, frames=film.frames[-1:]), names) if has_panel and film.frames[1:] else None,
        "chart": _chart_data(film) if len(film.curve) > 1 else None,
        "behaviour": film.behaviour,
        "muller": film.bands and muller_data(film.bands),
    }


def _drawn(film: Film, names: set[str]) -> dict[str, Any]:
    """A film's frames with their shapes: matrices if `draw` would so show the last. `names` gains what they show."""
    wirings = [_wiring(frame.graph) for frame in film.frames]
    graphs = {wiring: frame.graph for wiring, frame in zip(wirings, film.frames, strict=True)}
    marked = {wiring: mark_regulators(graph) for wiring, graph in graphs.items()}
    names.update(*map(key_names, marked.values()))
    is_matrix, max_weight = is_tangled(film.frames[-1].graph), film.max_weight
    stage = _Matrices() if is_matrix else _Arrows(SharedLayout(list(marked.values())), max_weight)
    frames = [
        _told(frame) | stage.shapes_of(frame.graph, marked[wiring])
        for frame, wiring in zip(film.frames, wirings, strict=True)
    ]
    return {
        "isMatrix": is_matrix,
        "widest": None if is_matrix else for_json(max_weight or None),
        "view": view_box(Bbox.union(stage.bounds)),
        "shapes": stage.shapes,
        "names": [printable(f"{u} → {v}") for u, v in stage.edges],
        "frames": frames,
    }


def _told(frame: Frame) -> dict[str, Any]:
    told = {
        "mutation": frame.mutation,
        "story": printable(frame.story),
        "aside": printable(frame.aside),
        "isEvent": frame.is_event,
    }
    given = {name: value for name, value in told.items() if value}
    return {"generation": frame.generation, "loss": for_json(frame.loss), **given}


def muller_data(muller: Bands) -> dict[str, Any]:
    bands = [
        band._asdict()
        | {edge: np.rint(getattr(band, edge) * _BAND_STEPS).astype(int).tolist() for edge in ("lower", "upper")}
        | {"label": printable(band.label), "story": printable(band.story)}
        for band in muller.bands
    ]
    return {"times": muller.times.astype(int).tolist(), "steps": _BAND_STEPS, "bands": bands}


def _chart_data(film: Film) -> dict[str, Any]:
    generations, losses = film.curve.T
    is_kept = np.isin(generations, [frame.generation or 0 for frame in film.frames] + film.changes)
    is_kept |= np.isin(generations + 1, film.changes)
    is_kept[:: math.ceil(len(generations) / _CURVE_POINTS)] = True
    bottom, top, is_log = loss_range(losses, film.epsilon)
    return {
        "generations": generations[is_kept].astype(int).tolist(),
        "losses": [for_json(loss, 4) for loss in losses[is_kept].tolist()],
        "range": [bottom, top],
        "logLoss": is_log,
        "logTime": not film.changes and settles_early(generations, losses),
        "changes": film.changes,
    }


class _Stage:
    """Collects the distinct shapes of one film, to which its frames refer by number."""

    def __init__(self) -> None:
        self.shapes: list[str] = []
        self.edges: dict[Edge, int] = {}
        self.bounds: list[Bbox] = []
        self._numbers: dict[Hashable, int] = {}

    def _number(self, key: Hashable, make: Any, *arguments: Any) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self.shapes)
            self.shapes.append(make(*arguments))
        return self._numbers[key]

    def _edge(self, shape: int, graph: nx.DiGraph, edge: Edge) -> list[Any]:
        """An edge's shape, its name, its weight and 1 if neutral. That of a missed regulator is only a shape."""
        if (own := graph.get_edge_data(*edge)) is None:
            return [shape]
        entry = [shape, self.edges.setdefault(edge, len(self.edges)), for_json(own.get("weight"))]
        return [*entry, 1] if own.get("neutral") else entry


class _Matrices(_Stage):
    def shapes_of(self, graph: nx.DiGraph, marked: nx.DiGraph) -> dict[str, Any]:
        bounds, names, squares = matrix_svg(graph)
        self.bounds.append(bounds)
        edges = [self._edge(self._number(square, str, square), graph, edge) for edge, square in squares.items()]
        return {"genes": [self._number(names, str, names)], "edges": edges}


class _Arrows(_Stage):
    def __init__(self, shared: SharedLayout, max_weight: float) -> None:
        super().__init__()
        self.shared, self.max_weight = shared, max_weight
        self._routed: dict[Hashable, Any] = {}

    def _route(self, marked: nx.DiGraph) -> Any:
        wiring = tuple(marked), tuple(marked.edges)
        if wiring not in self._routed:
            places = self.shared.positions(marked)
            boxes = gene_boxes(marked, places)
            self.bounds = self.bounds or [bounds_of(places, boxes)]
            curves = {edge: tuple(curve) for edge, curve in routes(marked, places, boxes).items()}
            self._routed[wiring] = boxes, curves, len(places) > MOST_BOXES
        return self._routed[wiring]

    def shapes_of(self, graph: nx.DiGraph, marked: nx.DiGraph) -> dict[str, Any]:
        """`marked` has the same wiring as `graph`, though not the same weights."""
        boxes, curves, is_dot = self._route(marked)
        genes = []
        for gene in marked:
            look, box, attributes = gene_look(marked, gene), boxes[gene], graph.nodes.get(gene, {})
            key = gene, look, box.height, attributes.get("gate"), attributes.get("basal")
            genes.append(self._number(key, gene_svg, gene, attributes, box, look, is_dot))
        edges = []
        for u, v, marks in marked.edges(data=True):
            line = edge_look(marks | graph.get_edge_data(u, v, {}), full_weight(graph, v, self.max_weight))
            line = line._replace(width=round(line.width * 5) / 5)
            shape = self._number((curves[u, v], line), edge_svg, list(curves[u, v]), line)
            edges.append((drawing_order(line), self._edge(shape, graph, (u, v))))
        return {"genes": genes, "edges": [edge for _, edge in sorted(edges, key=lambda pair: pair[0])]}
