"""The words that a report explains, beside each place where it uses them."""

from collections.abc import Iterable

from markupsafe import Markup

from transnet.view.report import page

MEANINGS = {
    "Loss": "How far a network's expression is from the ideal: the squared error, averaged over conditions. "
    "0 is a perfect match. A plug-in may give another loss, or a fitness whose negative is the loss.",
    "Epsilon (ε)": "The goal. A replicate succeeds when its loss is at most this.",
    "Floor": "No network within the constraints can have a lower loss. A goal below it cannot be "
    "met, however long evolution runs: the target cannot be represented.",
    "Width of a line": "The size of its weight. Point at a line, or tap it, to read the weight.",
    "Neutral": "Knocking it out changes the loss too little for selection to notice. It is drawn faintly.",
    "Minor gene": "It has at most 0.1% of its layer's summed knockout effect, so it does not count as live. It is "
    "drawn faintly, with its edges.",
    "In brackets": "A 95% confidence interval: the values that the replicates are consistent with. "
    "More replicates narrow it.",
    "Cell": "One combination of the settings compared, with all its replicates.",
}


def explained(words: Iterable[str]) -> Markup:
    return page.terms({word: MEANINGS[word] for word in words})


def loss_words(has_epsilon: bool, has_floor: bool) -> list[str]:
    words = {"Loss": True, "Epsilon (ε)": has_epsilon, "Floor": has_floor}
    return [word for word, is_used in words.items() if is_used]
