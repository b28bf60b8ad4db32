"""A kernel as Python that gives its machine code's result to the last bit, or raises an error.

Python and numpy do not calculate as numba does: their narrow integers stay narrow, their own never
wrap, and numpy has its own logarithms and its own order for a sum. So the kernel's source is
rewritten. Each operand is widened, each callee must be known to agree, and each loop is counted.
"""

import ast
import functools
import inspect
import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import FunctionType
from typing import cast

import numpy as np
from numba.core.dispatcher import Dispatcher

# Each call and each turn of a loop takes an item, and raises `StopIteration` when none is left.
turns: ContextVar[Iterator[int]] = ContextVar("turns")

_CAN_OVERFLOW = (ast.Add, ast.Sub, ast.Mult, ast.LShift)
_NARROW = {np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32}
_COMMON = {"np.uint64", "np.uint32", "np.int64", "range"}  # to look them up would take time
_AGREEING = {
    *("abs", "divmod", "len", "max", "min", "append", "pop", "heapify", "heappop", "heappush"),
    *("arange", "empty", "empty_like", "full", "ones", "zeros", "concatenate", "copy", "fill"),
    *("astype", "item", "reshape", "view", "argmin", "count_nonzero", "flatnonzero", "nonzero"),
    *("ceil", "floor", "isfinite", "isnan", "sort", "sqrt"),
}
_FROM_C_LIBRARY = {"exp", "expm1", "log", "log1p"}


@functools.cache
def rewritten(kernel: Dispatcher) -> Callable[..., object]:
    """The function that stands in for `kernel`."""
    function = cast(FunctionType, kernel.py_func)
    tree = ast.parse(inspect.getsource(function))
    cast(ast.FunctionDef, tree.body[0]).decorator_list.clear()
    tree = ast.fix_missing_locations(_Rewriter().visit(tree))
    helpers = {
        f"_{helper.__name__}_": helper for helper in (_wide, _callee, _invert, _power, _turn)
    }
    scope = function.__globals__ | helpers
    exec(compile(tree, "<kernel>", "exec"), scope)
    return cast(Callable[..., object], scope[function.__name__])


class _Rewriter(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        left, right = self._operand(node.left), self._operand(node.right)
        if isinstance(node.op, ast.Pow):
            return _call(_wide, _call(_power, left, right))
        result = ast.BinOp(left, node.op, right)
        return _call(_wide, result) if isinstance(node.op, _CAN_OVERFLOW) else result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        node.operand = self._operand(node.operand)
        return _call(_invert, node.operand) if isinstance(node.op, ast.Invert) else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if isinstance(node.target, ast.Name):
            value = ast.BinOp(ast.Name(node.target.id, ast.Load()), node.op, node.value)
            return ast.Assign([node.target], self.visit(value))
        # An element keeps its type in machine code too.
        return ast.AugAssign(self.visit(node.target), node.op, self._operand(node.value))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if ast.unparse(node.func) not in _COMMON:
            node.func = _call(_callee, node.func)
        return node

    def visit_For(self, node: ast.For | ast.While | ast.FunctionDef) -> ast.stmt:
        self.generic_visit(node)
        node.body.insert(0, ast.Expr(_call(_turn)))
        return node

    visit_While = visit_FunctionDef = visit_For

    def _operand(self, node: ast.expr) -> ast.expr:
        is_wide = isinstance(node, ast.Constant | ast.BinOp) or (
            isinstance(node, ast.Call) and ast.unparse(node.func) == "np.uint64"
        )
        visited = cast(ast.expr, self.visit(node))
        return visited if is_wide else _call(_wide, visited)


def _call(helper: Callable[..., object], *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(f"_{helper.__name__}_", ast.Load()), list(arguments), [])


def _wide(value: object) -> object:
    """An operand or a result, as the 64 bits in which numba calculates."""
    kind = type(value)
    if kind is int:
        if not -(2**63) <= value < 2**63:  # type: ignore[operator]
            raise OverflowError
    elif kind in _NARROW:
        return int(value)  # type: ignore[call-overload]
    elif kind is np.bool_:
        return bool(value)
    elif kind is np.ndarray or kind is np.float32:
        raise TypeError
    return value


@functools.lru_cache(256)
def _callee(function: Callable[..., object]) -> Callable[..., object]:
    if isinstance(function, type):
        return function
    if isinstance(function, Dispatcher):
        return rewritten(function)
    if function.__name__ in _AGREEING:
        return function
    if function.__name__ in _FROM_C_LIBRARY:  # which `math` calls, but it refuses infinities
        exact, rough = getattr(math, function.__name__), getattr(np, function.__name__)
        return lambda x: np.float64(exact(x) if np.isfinite(rough(x)) else rough(x))
    if function.__name__ == "sum" and function.__self__.dtype == bool:  # type: ignore[attr-defined]
        return function
    raise NotImplementedError


def _invert(value: int) -> int:
    return not value if isinstance(value, bool) else ~value


def _power(base: float, exponent: int) -> float:
    if exponent == 2:
        return base * base
    if base == 2 and isinstance(exponent, int) and (exponent >= 0 or isinstance(base, float)):
        return base**exponent
    raise NotImplementedError


def _turn() -> None:
    next(turns.get())
