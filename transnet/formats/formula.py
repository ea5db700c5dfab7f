"""A formula or a Boolean rule, parsed into a short list of operations on a stack. Nothing in it is ever run as code."""

import functools
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from transnet.errors import TransnetError, did_you_mean
from transnet.wording import listed

MAX_LENGTH = 10_000
MAX_NESTING = 50
MAX_LAG = 10_000
MOST_ENUMERATED = 16  # factors, of which every combination is tried

LEAVES = ("number", "factor", "ideal")
UNARY = ("negate", "not", "tanh", "exp", "log", "abs")
BINARY = ("+", "-", "*", "/", "**", ">", "<", ">=", "<=", "==", "!=", "and", "xor", "or", "min", "max")
OPERATIONS = (*LEAVES, *UNARY, *BINARY)

_FUNCTIONS = ("tanh", "exp", "log", "abs", "min", "max", "count")
_COMPARISONS = (">", "<", ">=", "<=", "==", "!=")
_NOT, _COMPARISON, _SIGN = 4, 5, 8
_BINDING = {"or": 1, "nor": 1, "xor": 2, "and": 3, "nand": 3, **dict.fromkeys(_COMPARISONS, _COMPARISON)}
_BINDING |= {"+": 6, "-": 6, "*": 7, "/": 7, "**": 9}
_NEGATED = {"nand": "and", "nor": "or"}
_CONSTANTS = {"true": 1.0, "false": -1.0}
_WORD_FOR = {"&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not"}
_INSTEAD = {"^": "xor, or ** for a power", "=": "==", "×": "*", "−": "-"}
_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<word>[^\W\d]\w*)|`(?P<quoted>[^`]+)`"
    r"|(?P<sign>\*\*|&&|\|\||[<>=!]=|\S)|(?P<end>\Z))"
)


class Step(NamedTuple):
    operation: str
    place: int  # in the text
    name: str = ""  # of a factor, or `true` or `false` as it was spelt
    number: float = 0.0
    lag: int = 0


@dataclass(frozen=True)
class Formula:
    text: str
    steps: tuple[Step, ...]

    @property
    def factors(self) -> list[str]:
        return list(dict.fromkeys(step.name for step in self.steps if step.operation == "factor"))

    @property
    def inputs(self) -> list[tuple[str, int]]:
        """Each factor, with each of its lags."""
        read = (step for step in self.steps if step.operation in ("factor", "ideal"))
        return list(dict.fromkeys((step.name, step.lag) for step in read))

    @property
    def longest_lag(self) -> int:
        return max(step.lag for step in self.steps)

    @property
    def is_logic(self) -> bool:
        """Whether its value is always +1 or -1."""
        return self.steps[-1].operation in (*_COMPARISONS, "not", "and", "xor", "or")

    @property
    def is_boolean(self) -> bool:
        """Whether it is logic that compares no levels."""
        return self.is_logic and not any(step.operation in _COMPARISONS for step in self.steps)

    @property
    def has_memory(self) -> bool:
        return any(step.operation == "ideal" for step in self.steps)


def refuse(text: str, place: int, problem: str, where: str = "target.formula") -> NoReturn:
    """Raise an error that points at a place in a formula."""
    start = max(0, place - 40)
    excerpt = re.sub(r"\s", " ", text[start : place + 30])
    raise TransnetError(f"{where}, at character {place + 1}: {problem}\n  {excerpt}\n  {' ' * (place - start)}^")


class _Parser:
    def __init__(self, text: str, where: str) -> None:
        self.text, self.where, self.end, self.nesting = text, where, 0, 0
        self.steps: list[Step] = []
        self.advance()

    def refuse(self, place: int, problem: str) -> NoReturn:
        refuse(self.text, place, problem, self.where)

    def advance(self) -> None:
        match = _TOKEN.match(self.text, self.end)
        assert match and match.lastgroup
        self.kind, self.token = match.lastgroup, match[match.lastgroup]
        self.place, self.end = match.start(match.lastgroup), match.end()
        if self.kind == "word" and self.token.lower() in ("not", "and", "xor", "or"):
            self.kind, self.token = "sign", self.token.lower()
        elif self.kind == "sign":
            self.token = _WORD_FOR.get(self.token, self.token)

    def takes(self, sign: str) -> bool:
        is_there = self.kind == "sign" and self.token == sign
        if is_there:
            self.advance()
        return is_there

    def expected(self, what: str) -> NoReturn:
        spelt = self.text[self.place : self.end].rstrip("`") or "`"
        found = "the formula ends" if self.kind == "end" else f"found {spelt!r}"
        hint = ""
        if self.token in _INSTEAD:
            hint = f" Write {_INSTEAD[self.token]}."
        elif self.token in ("`", ".", "'", '"', ":"):
            hint = " A name with signs or spaces goes between two backticks, as in `HIF-1a`."
        self.refuse(self.place, f"expected {what}, but {found}.{hint}")

    def expression(self, binding: int) -> None:
        """Read for as long as the operators bind tighter than `binding`."""
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            self.refuse(self.place, f"it is nested more than {MAX_NESTING} deep.")
        self.operand()
        last = ""
        # Between two values a word can be no factor, so nand and nor are free to be names elsewhere.
        while self.kind != "quoted" and _BINDING.get(sign := self.token.lower(), 0) > binding:
            place = self.place
            if last in _COMPARISONS and sign in _COMPARISONS:
                self.refuse(place, "comparisons cannot be chained. Join them with `and`.")
            if _BINDING.get(last) == _BINDING[sign] and _NEGATED.keys() & {last, sign}:
                self.refuse(
                    place, f"(a {last} b) {sign} c differs from a {last} (b {sign} c). Say which with brackets."
                )
            last = sign
            self.advance()
            self.expression(_BINDING[sign] - (sign == "**"))  # a power groups to the right
            self.steps += [Step(_NEGATED[sign], place), Step("not", place)] if sign in _NEGATED else [Step(sign, place)]
        self.nesting -= 1

    def operand(self) -> None:
        kind, token, place = self.kind, self.token, self.place
        if self.takes("not") or self.takes("-"):
            self.expression(_NOT if token == "not" else _SIGN)
            self.steps.append(Step("not" if token == "not" else "negate", place))
        elif self.takes("+"):
            self.expression(_SIGN)
        elif self.takes("("):
            self.expression(0)
            self.close(")")
        elif kind == "number":
            if float(token) > 1e30:
                self.refuse(place, "numbers may be at most 1e30.")
            self.advance()
            self.steps.append(Step("number", place, number=float(token)))
        elif kind in ("word", "quoted"):
            self.advance()
            if kind == "word" and self.takes("("):
                self.call(token, place)
            elif kind == "word" and token.lower() in _CONSTANTS and self.token != "[":
                self.steps.append(Step("number", place, token, _CONSTANTS[token.lower()]))
            else:
                lag = self.lag() if self.takes("[") else 0
                is_ideal = kind == "word" and token == "ideal" and lag > 0
                self.steps.append(Step("ideal" if is_ideal else "factor", place, token, lag=lag))
        else:
            self.expected("a factor, a number or a bracket")

    def close(self, bracket: str) -> None:
        if not self.takes(bracket):
            self.expected(repr(bracket))

    def call(self, name: str, place: int) -> None:
        if name not in _FUNCTIONS:
            hint = did_you_mean(name, _FUNCTIONS) or f" The functions are {', '.join(_FUNCTIONS)}."
            self.refuse(place, f"there is no function {name!r}.{hint}")
        self.expression(0)
        if name == "count":
            self.count(place)
        elif name in UNARY:
            self.steps.append(Step(name, place))
        elif self.token != ",":
            self.expected(f"a comma, since {name} takes two values or more")
        while name in BINARY and self.takes(","):
            self.expression(0)
            self.steps.append(Step(name, place))
        self.close(")")

    def count(self, place: int) -> None:
        """Of n values, (n - the sum of their negations) / 2 are true. The first has been read."""
        self.steps.append(Step("not", place))
        values = 1
        while self.takes(","):
            self.expression(0)
            self.steps += [Step("not", place), Step("+", place)]
            values += 1
        self.steps += [Step("number", place, number=values), Step("-", place)]
        self.steps += [Step("number", place, number=-0.5), Step("*", place)]

    def lag(self) -> int:
        is_past = self.takes("-")
        if self.kind != "number" or not self.token.isdigit() or (float(self.token) and not is_past):
            self.expected("a number of steps ago, as in X[-3]")
        if (lag := float(self.token)) > MAX_LAG:
            self.refuse(self.place, f"a lag may be at most {MAX_LAG:,} steps.")
        self.advance()
        self.close("]")
        return int(lag)


@functools.lru_cache(maxsize=1024)
def parse(text: str, where: str = "target.formula") -> Formula:
    """Raises a TransnetError that points at the first mistake."""
    if len(text) > MAX_LENGTH:
        raise TransnetError(f"{where} has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    parser = _Parser(text, where)
    parser.expression(0)
    if parser.kind != "end":
        parser.expected("an operator, such as `and` or `+`")
    return Formula(text, tuple(parser.steps))


def with_factors(text: str, is_factor: Callable[[str], bool]) -> str:
    """The text with `true` and `false` in backticks where they are factors' names."""
    for step in reversed(parse(text).steps):
        if step.operation == "number" and step.name and is_factor(step.name):
            text = f"{text[: step.place]}`{step.name}`{text[step.place + len(step.name) :]}"
    return text


Values = NDArray[np.float32]  # as precise as in evolution, so that a comparison falls the same way

_FUNCTION_OF: dict[str, Callable[..., np.ndarray]] = {
    "negate": np.negative, "tanh": np.tanh, "exp": np.exp, "log": np.log, "abs": np.abs, "min": np.minimum,
    "max": np.maximum, "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power,
    ">": np.greater, "<": np.less, ">=": np.greater_equal, "<=": np.less_equal, "==": np.equal, "!=": np.not_equal,
    "not": lambda a: ~(a > 0), "and": lambda a, b: (a > 0) & (b > 0),
    "or": lambda a, b: (a > 0) | (b > 0), "xor": lambda a, b: (a > 0) ^ (b > 0),
}  # fmt: skip
_MOST_PAIRS = 1_000_000


def _on_binary_factors(formula: Formula) -> Iterator[tuple[Step, list[Values], Values]]:
    """Each step, with the values that it takes and gives. NaN is one that is not known.

    They have an axis for each of the `inputs`, along which it is off and then on. With too many inputs for that, they
    are the distinct values, as if no input were read twice: every value that occurs, and perhaps more.
    """
    inputs, stack = formula.inputs, list[Values]()
    has_axes = len(inputs) <= MOST_ENUMERATED
    for step in formula.steps:
        taken = [stack.pop() for _ in range((step.operation in UNARY) + 2 * (step.operation in BINARY))][::-1]
        if step.operation == "number":
            given = np.array(step.number)
        elif step.operation == "ideal" and not formula.is_logic:
            given = np.array([np.nan, np.nan])
        elif not taken:
            given = np.array([-1.0, 1.0])
        else:
            if not has_axes and len(taken) == 2 and taken[0].size * taken[1].size > _MOST_PAIRS:
                return
            spread = taken if has_axes else np.meshgrid(*taken, sparse=True)
            with np.errstate(all="ignore"):
                given = _FUNCTION_OF[step.operation](*spread)
            given = np.where(given, 1.0, -1.0) if given.dtype == bool else given
            if step.operation in _COMPARISONS:  # which would hide what is not known
                given = np.where(np.isnan(spread[0] + spread[1]), np.nan, given)
        if has_axes and step.operation in ("factor", "ideal"):
            given = given.reshape([2 if each == (step.name, step.lag) else 1 for each in inputs])
        stack.append(np.asarray(given if has_axes else np.unique(given), np.float32))
        yield step, taken, stack[-1]


def corners(count: int, dtype: type = np.float64) -> NDArray:
    """Factors x cells: every combination of so many binary factors. Bit i of a cell's number says if factor i is on."""
    return (2 * (np.arange(2**count) >> np.arange(count)[:, None] & 1) - 1).astype(dtype)


def where_on(formula: Formula) -> NDArray[np.bool_]:
    """Whether the formula is above 0, with an axis for each of at most `MOST_ENUMERATED` inputs: off, then on."""
    ((_, _, values),) = deque(_on_binary_factors(formula), maxlen=1)
    return values > 0


def signs(rule: Formula, where: str) -> dict[str, str]:
    """Each factor's effect in a Boolean rule: "+", "-", "+-" where that depends on the others, or "?" for none."""
    opposite, stack = {"+": "-", "-": "+"}, list[set[tuple[str, str]]]()
    for step in rule.steps:
        if step.operation in ("factor", "number"):
            stack.append({(step.name, "+")} if step.operation == "factor" else set())
        elif step.operation == "not":
            stack.append({(name, opposite[sign]) for name, sign in stack.pop()})
        elif step.operation in ("and", "or", "xor"):
            both = stack.pop() | stack.pop()
            stack.append(both | {(name, opposite[sign]) for name, sign in both if step.operation == "xor"})
        else:
            refuse(rule.text, step.place, "a Boolean rule has only genes, &, |, ! and brackets.", where)
    (found,) = stack
    if len(rule.inputs) <= MOST_ENUMERATED:  # a rule that lists its conditions negates activators too
        is_on = where_on(rule).astype(np.int8)
        rises = {(name, axis): np.diff(is_on, axis=axis) for axis, (name, _) in enumerate(rule.inputs)}
        found = {(name, sign) for (name, _), rise in rises.items() for sign, by in (("+", 1), ("-", -1)) if by in rise}
    return {name: "".join(sign for sign in "+-" if (name, sign) in found) or "?" for name in rule.factors}


def check_comparisons(formula: Formula) -> None:
    """Refuse a comparison that makes sense for levels of 0 and 1, or for none, but not for -1 and +1."""
    for step, sides, outcome in _on_binary_factors(formula):
        if step.operation not in _COMPARISONS or np.isnan(outcome).any():
            continue
        sign, (left, right) = step.operation, map(np.unique, sides)
        side, values, number = ("left", left, right) if len(right) == 1 else ("right", right, left)
        is_settled = outcome.min() == outcome.max()
        if is_settled:
            problem = f"this {sign} is {'always' if outcome.max() > 0 else 'never'} true"
        elif "=" in sign and len(number) == 1 and number[0] not in values:
            problem = f"the two sides of this {sign} are never equal"
        else:
            continue
        possible = " or ".join(listed((f"{value + 0:g}" for value in values), 9).rsplit(" and ", 1))
        advice = "Write `a` for on and `not a` for off, and count those that are on as in count(a, b, c) >= 2."
        if not is_settled:
            same = f"{sign[0]} {number[0]:g}" if side == "left" else f"{number[0]:g} {sign[0]}"
            advice = f"To keep its meaning, write `{same}`. Count those that are on as in count(a, b, c) >= 2."
        cause = f"A binary factor is +1 when on and -1 when off, so the {side} side is {possible}."
        refuse(formula.text, step.place, f"{problem}. {cause} {advice}")
