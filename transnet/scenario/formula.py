"""A target's formula, parsed into a short list of operations on a stack. Nothing in it is ever run as code."""

import functools
import re
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from transnet.errors import TransnetError, did_you_mean

MAX_LENGTH = 10_000
MAX_NESTING = 50
MAX_LAG = 10_000

LEAVES = ("number", "factor", "ideal")
UNARY = ("negate", "not", "tanh", "exp", "log", "abs")
BINARY = ("+", "-", "*", "/", "**", ">", "<", ">=", "<=", "==", "!=", "and", "xor", "or", "min", "max")
OPERATIONS = (*LEAVES, *UNARY, *BINARY)

_FUNCTIONS = ("tanh", "exp", "log", "abs", "min", "max")
_COMPARISONS = (">", "<", ">=", "<=", "==", "!=")
_NOT, _COMPARISON, _SIGN = 4, 5, 8
_BINDING = {"or": 1, "xor": 2, "and": 3, **dict.fromkeys(_COMPARISONS, _COMPARISON)}
_BINDING |= {"+": 6, "-": 6, "*": 7, "/": 7, "**": 9}
_INSTEAD = {"&": "and", "|": "or", "!": "not", "~": "not", "^": "xor, or ** for a power", "=": "==", "×": "*", "−": "-"}
_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<word>[^\W\d]\w*)|`(?P<quoted>[^`]+)`"
    r"|(?P<sign>\*\*|[<>=!]=|\S)|(?P<end>\Z))"
)


class Step(NamedTuple):
    operation: str
    place: int  # in the text
    name: str = ""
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
    def longest_lag(self) -> int:
        return max(step.lag for step in self.steps)

    @property
    def is_logic(self) -> bool:
        """Whether its value is always +1 or -1."""
        return self.steps[-1].operation in (*_COMPARISONS, "not", "and", "xor", "or")

    @property
    def has_memory(self) -> bool:
        return any(step.operation == "ideal" for step in self.steps)


def refuse(text: str, place: int, problem: str) -> NoReturn:
    """Raise an error that points at a place in a formula."""
    start = max(0, place - 40)
    excerpt = re.sub(r"\s", " ", text[start : place + 30])
    raise TransnetError(f"target.formula, at character {place + 1}: {problem}\n  {excerpt}\n  {' ' * (place - start)}^")


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.end, self.nesting = text, 0, 0
        self.steps: list[Step] = []
        self.advance()

    def advance(self) -> None:
        match = _TOKEN.match(self.text, self.end)
        assert match and match.lastgroup
        self.kind, self.token = match.lastgroup, match[match.lastgroup]
        self.place, self.end = match.start(match.lastgroup), match.end()
        if self.kind == "word" and self.token.lower() in ("not", "and", "xor", "or"):
            self.kind, self.token = "sign", self.token.lower()

    def takes(self, sign: str) -> bool:
        is_there = self.kind == "sign" and self.token == sign
        if is_there:
            self.advance()
        return is_there

    def expected(self, what: str) -> NoReturn:
        found = "the formula ends" if self.kind == "end" else f"found {self.token!r}"
        hint = ""
        if self.token in _INSTEAD:
            hint = f" Write {_INSTEAD[self.token]}."
        elif self.token in ("`", ".", "'", '"', ":"):
            hint = " A name with signs or spaces goes between two backticks, as in `HIF-1a`."
        refuse(self.text, self.place, f"expected {what}, but {found}.{hint}")

    def expression(self, binding: int) -> None:
        """Read for as long as the operators bind tighter than `binding`."""
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            refuse(self.text, self.place, f"it is nested more than {MAX_NESTING} deep.")
        self.operand()
        has_compared = False
        while self.kind == "sign" and _BINDING.get(self.token, 0) > binding:
            sign, place = self.token, self.place
            if has_compared and sign in _COMPARISONS:
                refuse(self.text, place, "comparisons cannot be chained. Join them with `and`.")
            has_compared = sign in _COMPARISONS
            self.advance()
            self.expression(_BINDING[sign] - (sign == "**"))  # a power groups to the right
            self.steps.append(Step(sign, place))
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
                refuse(self.text, place, "numbers may be at most 1e30.")
            self.advance()
            self.steps.append(Step("number", place, number=float(token)))
        elif kind in ("word", "quoted"):
            self.advance()
            if kind == "word" and self.takes("("):
                self.call(token, place)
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
            refuse(self.text, place, f"there is no function {name!r}.{hint}")
        self.expression(0)
        if name in UNARY:
            self.steps.append(Step(name, place))
        elif self.token != ",":
            self.expected(f"a comma, since {name} takes two values or more")
        while name in BINARY and self.takes(","):
            self.expression(0)
            self.steps.append(Step(name, place))
        self.close(")")

    def lag(self) -> int:
        is_past = self.takes("-")
        if self.kind != "number" or not self.token.isdigit() or (float(self.token) and not is_past):
            self.expected("a number of steps ago, as in X[-3]")
        if (lag := float(self.token)) > MAX_LAG:
            refuse(self.text, self.place, f"a lag may be at most {MAX_LAG:,} steps.")
        self.advance()
        self.close("]")
        return int(lag)


@functools.lru_cache(maxsize=1024)
def parse(text: str) -> Formula:
    """Raises a TransnetError that points at the first mistake."""
    if len(text) > MAX_LENGTH:
        raise TransnetError(f"target.formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    parser = _Parser(text)
    parser.expression(0)
    if parser.kind != "end":
        parser.expected("an operator, such as `and` or `+`")
    return Formula(text, tuple(parser.steps))
