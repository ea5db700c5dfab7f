"""How results and comparisons show in Jupyter: a summary without scripts or styles, which any viewer keeps."""

from markupsafe import Markup

from transnet.analysis.run_data import RunData
from transnet.view.answer import about, answer, title_of
from transnet.view.network.drawing import draw
from transnet.view.plot.loss import plot_loss
from transnet.view.report import page
from transnet.view.report.film import network_size
from transnet.view.report.run import MOST_DRAWN_EDGES


def run_html(run: RunData) -> str:
    """Return a run's answer, advice, best network and loss."""
    pictures = [page.image(plot_loss(run), "Loss over the generations")]
    if network_size(run) <= MOST_DRAWN_EDGES:
        title = f"Replicate {run.best_replicate}, with the least loss" if len(run.replicates) > 1 else None
        pictures.insert(0, page.image(draw(run.network(run.best_replicate), title=title), "The best network"))
    frame = Markup('<div style="flex: 0 1 28rem; display: grid">{}</div>')
    row = Markup('<div style="display: flex; flex-wrap: wrap; gap: 1rem; align-items: center">{}</div>')
    sentences = map(page.paragraph, [*answer(run), *run.advice, *run.notes])
    heading = page.tag("p", page.tag("strong", title_of(run)), Markup("<br>"), page.tag("small", about(run)))
    return str(page.tag("div", heading, *sentences, row.format(page.joined(map(frame.format, pictures)))))
