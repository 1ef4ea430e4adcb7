"""From text to a tree. The grammar is the part of R's that formulas use, with R's precedence."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

from ..messages import DiglotError
from .limits import MAX_NESTING, check_length
from .syntax import (
    ESCAPES,
    NAME_PATTERN,
    WORDS,
    Call,
    Chain,
    Literal,
    Name,
    Node,
    call,
    children,
    is_syntactic,
)

_QUOTED, _DOUBLE, _SINGLE = (rf"{mark}(?:[^{mark}\\]|\\.)*{mark}" for mark in "`\"'")
_GRAMMAR = rf"""
start: either | [either] TILDE either
?either: both (OR both)*
?both: comparison (AND comparison)*
?comparison: sum (COMPARE sum)?
?sum: product (SIGN product)*
?product: special (TIMES special)*
?special: range (SPECIAL range)*
?range: unary (COLON unary)*
?unary: power | SIGN unary -> prefix | NOT comparison -> prefix
?power: atom (POWER unary)?
?atom: NAME -> word | QUOTED -> quoted | NUMBER -> number | TEXT -> text
    | "(" either ")" -> bracket
    | NAME "(" (argument ("," argument)*)? ")" -> function
argument: either | (NAME | QUOTED | TEXT) "=" either

TILDE: "~"
OR: "|"
AND: "&"
NOT: "!"
COLON: ":"
SIGN: "+" | "-"
TIMES: "*" | "/"
POWER.2: "^" | "**"
COMPARE.2: /[<>=!]=|<(?!-)|>/
SPECIAL: /%[^%\n]*%/
NAME: /{NAME_PATTERN}(?:::{NAME_PATTERN})?/
QUOTED: /{_QUOTED}/s
TEXT: /{_DOUBLE}|{_SINGLE}/s
NUMBER: /(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?/
%ignore /\s+/
"""

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[0-7]{1,3}|.)", re.DOTALL)
_HINTS = {
    "$": "Name the column alone, without `$`.",
    "[": "Indexing with `[` is not supported: make the column in the data first.",
    "=": "Compare with `==`.",
    "~": "A formula has one `~`.",
}


@lru_cache(maxsize=256)
def parse_formula(text: str) -> tuple[Node | None, Node]:
    """The two sides of a formula."""
    parts = _parse(text, MAX_NESTING)
    if len(parts) == 1:
        raise DiglotError(f'The formula `{text:.80}` has no `~`. Write it as "response ~ predictors".')
    return parts[0], parts[2]


@lru_cache(maxsize=4096)
def parse_expression(text: str) -> Node:
    if is_syntactic(text):  # most are, and then a loaded model never builds the parser
        return Name(text)
    parts = _parse(text, 2 * MAX_NESTING + 5)  # training state deepens an expression
    if len(parts) > 1:
        raise DiglotError(f"`{text:.80}` is a formula, where one variable was expected.")
    return parts[0]


def _parse(text: str, deepest: int) -> list[Any]:
    from lark import UnexpectedInput

    check_length(text)
    too_deep = f"The formula is nested more than {MAX_NESTING} deep. Compute some of it in the data first."
    if text.count("(") > deepest and _bracket_depth(text) > deepest:  # far quicker than parsing them
        raise DiglotError(too_deep)
    try:
        parts = _parser().parse(text)
    except UnexpectedInput as error:
        raise DiglotError(_explain(text, error)) from None
    level = [part for part in parts if isinstance(part, Node)]
    for _ in range(deepest):
        if not (level := [child for node in level for child in children(node)]):
            return parts
    raise DiglotError(too_deep)


def _bracket_depth(text: str) -> int:
    marks = re.findall(f"{_QUOTED}|{_DOUBLE}|{_SINGLE}|[()]", text, re.DOTALL)
    return max(accumulate((mark == "(") - (mark == ")") for mark in marks), default=0)


def _explain(text: str, error: Any) -> str:
    if getattr(getattr(error, "token", None), "type", "") == "$END":
        return f"The formula `{text[-80:]}` ends too soon. Look for an open bracket, or a missing term."
    at = error.pos_in_stream
    hint = _HINTS.get(text[at], "A column name with spaces or symbols goes between backticks.")
    place = f"after `{text[max(at - 40, 0) : at].strip()}`" if text[:at].strip() else "at its start"
    return f"The formula cannot be read: `{text[at : at + 20]}` is unexpected {place}. {hint}"


@cache
def _parser() -> Any:
    from lark import Lark

    chains = ("either", "both", "comparison", "sum", "product", "special", "range", "power")
    rules: dict[str, Callable[[list[Any]], Any]] = {
        **dict.fromkeys(chains, _chain),
        "start": list,
        "prefix": lambda parts: call(str(parts[0]), parts[1]),
        "bracket": lambda parts: call("(", parts[0]),
        "word": lambda parts: _word(str(parts[0])),
        "quoted": lambda parts: Name(_unquote(parts[0])),
        "text": lambda parts: Literal(_unquote(parts[0])),
        "number": lambda parts: _number(parts[0]),
        "argument": lambda parts: (_unquote(parts[0]) if len(parts) == 2 else "", parts[-1]),
        "function": _function,
    }
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=SimpleNamespace(**rules))


def _chain(parts: list[Any]) -> Chain:
    return Chain(tuple("^" if sign == "**" else str(sign) for sign in parts[1::2]), tuple(parts[::2]))


def _function(parts: list[Any]) -> Call:
    name, *arguments = parts
    return Call(str(name), tuple(node for _, node in arguments), tuple(keyword for keyword, _ in arguments))


def _word(word: str) -> Node:
    return Literal(WORDS[word]) if word in WORDS else Name(word)


def _number(digits: str) -> Literal:
    value = float(digits.removesuffix("L"))
    return Literal(int(value) if digits.endswith("L") and value.is_integer() and value < 2**31 else value)


def _unquote(token: str) -> str:
    return _ESCAPE.sub(_unescape, token[1:-1]) if token[0] in "`'\"" else str(token)


def _unescape(match: re.Match[str]) -> str:
    escape = match[1]
    if escape in ESCAPES or escape in "`'\" ":
        return ESCAPES.get(escape, escape)
    code = int(escape, 8) if escape[0] in "01234567" else int(escape[1:] or "0", 16)
    if not 0 < code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise DiglotError(f"The formula has the unknown escape `\\{escape}`. Write a backslash as `\\\\`.")
    return chr(code)
