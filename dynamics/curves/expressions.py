"""Arithmetic over named values. Only + - * / ** are allowed, so a saved model cannot run code."""

import ast
import threading
from collections.abc import Collection, Mapping
from functools import cache
from types import CodeType
from typing import Any

from spreadcast.core.errors import InputError

_OPERATORS = ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.USub
_ALLOWED = ast.Expression, ast.BinOp, ast.UnaryOp, ast.Name, ast.Load, ast.Constant, *_OPERATORS

_parsing = threading.Lock()  # on Python 3.11, two threads that parse at once can fail
Term = tuple[str, tuple[str, ...]]  # a coefficient, and the states that it multiplies


@cache
def _parsed(text: str) -> ast.Expression:
    try:
        with _parsing:
            tree = ast.parse(text.strip(), mode="eval")
    except SyntaxError:
        tree = None
    if tree is None or not all(isinstance(node, _ALLOWED) for node in ast.walk(tree)):
        raise InputError(f"{text!r} is not arithmetic. Use names, numbers and + - * / **.")
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            node.value = float(node.value)  # type: ignore[arg-type]
    return tree


@cache
def _compiled(text: str) -> CodeType:
    return compile(_parsed(text), "<model>", "eval")


def evaluate(text: str, values: Mapping[str, Any]) -> Any:
    """Works alike on numbers, NumPy arrays and tensors."""
    return eval(_compiled(text), {"__builtins__": {}}, values)


def names_in(text: str) -> set[str]:
    return {node.id for node in ast.walk(_parsed(text)) if isinstance(node, ast.Name)}


def expand(text: str, states: Collection[str]) -> list[Term]:
    """A polynomial in the states, as a sum of terms.

    >>> expand("k * S * (I + 2 * R)", {"S", "I", "R"})
    [('((k) * (1)) * (1)', ('S', 'I')), ('((k) * (1)) * ((2.0) * (1))', ('S', 'R'))]
    """

    def is_constant(node: ast.expr) -> bool:
        return names_in(ast.unparse(node)).isdisjoint(states)

    def terms(node: ast.expr) -> list[Term]:
        if is_constant(node):
            return [(ast.unparse(node), ())]
        match node:
            case ast.Name(id=state):
                return [("1", (state,))]
            case ast.UnaryOp(operand=inner):
                return [(f"-({c})", s) for c, s in terms(inner)]
            case ast.BinOp(left, ast.Add(), right):
                return terms(left) + terms(right)
            case ast.BinOp(left, ast.Sub(), right):
                return terms(left) + terms(ast.UnaryOp(ast.USub(), right))
            case ast.BinOp(left, ast.Mult(), right):
                return [(f"({a}) * ({b})", s + t) for a, s in terms(left) for b, t in terms(right)]
            case ast.BinOp(left, ast.Div(), right) if is_constant(right):
                return [(f"({c}) / ({ast.unparse(right)})", s) for c, s in terms(left)]
        raise InputError(f"In {text!r}, states may only be added and multiplied.")

    return terms(_parsed(text).body)
