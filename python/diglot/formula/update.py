"""Changing a formula as R's update() does: `.` stands for the same side of the old one."""

from .design import Design
from .parse import parse_expression, parse_formula
from .syntax import DOT, Chain, Name, Node, call, deparse, with_children
from .terms import expand


def update_formula(old: str, new: str, design: Design) -> str:
    """`design` was fitted with `old`, and knows the columns that a `.` in it stood for."""
    old_response, old_predictors = parse_formula(old)
    new_response, new_predictors = parse_formula(new)
    assert old_response is not None
    fitted = (parse_expression(variable.expression) for variable in design.variables)
    columns = [node for node in fitted if isinstance(node, Name) and node != old_response]
    response = old_response if new_response is None else _substitute(new_response, old_response)
    expansion = expand(response, _substitute(new_predictors, old_predictors), columns)
    terms = [*expansion.terms, *((offset,) for offset in expansion.offsets)]
    enclosed = [
        deparse(call("(", node) if isinstance(node, Chain) else node, exact=True)
        for node in expansion.variables
    ]
    right = " + ".join(":".join(enclosed[variable] for variable in term) for term in terms) or "1"
    return f"{deparse(response, exact=True)} ~ {right}{'' if expansion.intercept else ' - 1'}"


def _substitute(node: Node, old: Node) -> Node:
    def inside(part: Node) -> Node:
        if part != DOT:
            return _substitute(part, old)
        return call("(", old) if isinstance(node, Chain) and isinstance(old, Chain) else old

    return old if node == DOT else with_children(node, inside)
