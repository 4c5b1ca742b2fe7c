"""Lists the small, mechanical changes that can be made to the reference broker's source."""

import ast
import copy
import difflib
import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

TARGETS = ("core/*.py", "stores/*.py", "lockers/*.py", "replication/*.py", "node.py", "term.py", "server.py")
ON_IMPORT = 0
"""Stands for a line wherever code runs as its module is imported."""

Function = ast.FunctionDef | ast.AsyncFunctionDef

_COMPARISONS: dict[type, type] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}
_ARITHMETIC: dict[type, type] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.FloorDiv,
    ast.FloorDiv: ast.Mult,
    ast.Div: ast.Mult,
    ast.Mod: ast.FloorDiv,
    ast.LShift: ast.RShift,
    ast.RShift: ast.LShift,
    ast.BitOr: ast.BitAnd,
    ast.BitAnd: ast.BitOr,
}
_NO_BEHAVIOUR = ("annotation", "returns", "decorator_list", "bases", "pattern")
_SQL_CONDITION = re.compile(
    rb"\b(?:WHERE|AND|OR|ON|IF|NOT)\s+\(?"
    rb"([\w.]+ (?:(?:<=>|<>|[<>]=?|=) (?:%s|\{[^}]*\}|'[^']*'|[\w.]++(?!\())|IN \([^()]*\)))"
)
_SQL_CLAUSE = re.compile(
    rb" FOR UPDATE(?: NOWAIT)?| LOCK IN SHARE MODE|(?<!\()ORDER BY \w+|(?:START TRANSACTION|ROLLBACK|COMMIT);"
)


@dataclass(frozen=True)
class Mutation:
    id: str
    """It does not change when other code moves the line."""
    file: str
    line: int
    kind: str
    start: int
    end: int
    replacement: bytes
    witnesses: tuple[int, ...]
    """A scenario reaches the mutation if it runs a statement that begins on one of these lines."""
    function: range
    """The lines of the function around it."""

    def apply(self, source: bytes) -> bytes:
        return source[: self.start] + self.replacement + source[self.end :]

    def diff(self, source: bytes) -> str:
        before, after = (each.decode().splitlines() for each in (source, self.apply(source)))
        return "\n".join(list(difflib.unified_diff(before, after, lineterm=""))[2:])


def target_files(broker: Path) -> list[str]:
    return sorted(str(path.relative_to(broker)) for pattern in TARGETS for path in broker.glob(pattern))


def mutations_in(file: str, source: bytes) -> Iterator[Mutation]:
    tree = ast.parse(source)
    starts = [0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]
    seen: Counter[str] = Counter()
    for node, around in _nodes(tree, ()):
        start = starts[node.lineno - 1] + node.col_offset
        end = starts[node.end_lineno - 1] + node.end_col_offset
        edits = [(kind, start, end, _as_source(changed)) for kind, changed in _changes(node, around)]
        if isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str):
            edits += _sql_edits(source, start, end)
        statement = next(each for each in (node, *reversed(around)) if isinstance(each, ast.stmt))
        functions = [each for each in around if isinstance(each, Function)]
        scope = functions[-1] if functions else statement
        names = [each.name for each in around if isinstance(each, Function | ast.ClassDef)]
        for kind, first, last, replacement in edits:
            line = source.count(b"\n", 0, first) + 1
            text = source[starts[line - 1] : starts[line]].strip()
            key = repr((file, names, text, source[first:last], replacement))
            seen[key] += 1
            yield Mutation(
                hashlib.sha256(f"{key}{seen[key]}".encode()).hexdigest()[:10],
                *(file, line, kind, first, last, replacement),
                witnesses=_witnesses(statement, bool(functions), tree),
                function=range(scope.lineno, scope.end_lineno + 1),
            )


def _nodes(parent: ast.AST, around: tuple[ast.AST, ...]) -> Iterator[tuple[ast.AST, tuple[ast.AST, ...]]]:
    """Each statement and expression that bears on behaviour, with all that encloses it."""
    around = (*around, parent)
    for field, value in ast.iter_fields(parent):
        for node in value if isinstance(value, list) else [value]:
            if not isinstance(node, ast.AST) or field in _NO_BEHAVIOUR or _only_informs(node):
                continue
            if isinstance(node, ast.stmt | ast.expr):
                yield node, around
            if not isinstance(node, ast.JoinedStr | ast.Raise):  # what is inside these makes a message
                yield from _nodes(node, around)


def _only_informs(node: ast.AST) -> bool:
    match node:
        case ast.Assert() | ast.Expr(ast.Constant()) | ast.If(ast.Name("TYPE_CHECKING")):
            return True
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("log" | "logging")))):
            return True
        case ast.If(body=body, orelse=[]):
            return all(map(_only_informs, body))
    return False


def _changes(node: ast.AST, around: tuple[ast.AST, ...]) -> Iterator[tuple[str, ast.AST]]:
    parent = around[-1]
    is_condition = node is getattr(parent, "test", None) or node in getattr(parent, "ifs", ())
    if is_condition and not _is_negated_otherwise(node):
        yield "negated condition", ast.UnaryOp(ast.Not(), node)
    if isinstance(node, ast.stmt) and _can_be_dropped(node, around):
        yield "dropped statement", ast.Pass()
    match node:
        case ast.Compare(ops=operators):
            for index, operator in enumerate(operators):
                swapped = [*operators[:index], _COMPARISONS[type(operator)](), *operators[index + 1 :]]
                yield "comparison", _with(node, ops=swapped)
        case ast.BoolOp(operator, values):
            yield "boolean operator", _with(node, op=ast.Or() if isinstance(operator, ast.And) else ast.And())
            for dropped in values:
                yield "dropped operand", _with(node, values=[each for each in values if each is not dropped])
        case ast.UnaryOp(ast.Not(), operand):
            yield "negated condition", operand
        case ast.BinOp(op=operator) | ast.AugAssign(op=operator) if type(operator) in _ARITHMETIC:
            yield "arithmetic", _with(node, op=_ARITHMETIC[type(operator)]())
        case ast.Constant(bool(value)):
            yield "constant", ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            yield "constant", ast.Constant(value + 1)
            if value:
                yield "constant", ast.Constant(0)
        case ast.Call(ast.Name("min" | "max"), [first, second], []):
            yield from (("dropped call", each) for each in (first, second))
        case ast.Call(ast.Name("sorted" | "reversed"), [items]):
            yield "dropped call", ast.Call(ast.Name("list"), [items], [])


def _is_negated_otherwise(condition: ast.AST) -> bool:
    match condition:
        case ast.Compare(ops=[operator]):
            return not isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE)
    return isinstance(condition, ast.Constant | ast.UnaryOp)


def _can_be_dropped(statement: ast.stmt, around: tuple[ast.AST, ...]) -> bool:
    """Not one that gives a name its first value: without it the broker would only crash."""
    function = next((each for each in reversed(around) if isinstance(each, Function)), None)
    if function is None:
        return False
    match statement:
        case ast.Assign(targets) | ast.Delete(targets):
            return function.name != "__init__" and not any(isinstance(each, ast.Name) for each in targets)
        case ast.Return():
            return statement is not function.body[-1]
    return isinstance(statement, ast.Expr | ast.AugAssign | ast.Raise | ast.Break | ast.Continue)


def _sql_edits(source: bytes, start: int, end: int) -> Iterator[tuple[str, int, int, bytes]]:
    """A dropped condition stays in the text, so that its placeholders still have their arguments."""
    for found in _SQL_CONDITION.finditer(source, start, end):
        is_alternative = found[0].startswith(b"OR") or source.startswith(b" OR ", found.end())
        idle = b"(FALSE AND %s)" if is_alternative else b"(TRUE OR %s)"
        yield "dropped SQL condition", *found.span(1), idle % found[1]
    for found in _SQL_CLAUSE.finditer(source, start, end):
        yield "dropped SQL clause", *found.span(), b""


def _witnesses(statement: ast.stmt, in_function: bool, tree: ast.Module) -> tuple[int, ...]:
    """A module's constant is reached where the module's functions use it."""
    if isinstance(statement, Function):  # a default argument
        return tuple(each.lineno for each in statement.body)
    if in_function:
        return (statement.lineno,)
    names = {each.id for each in getattr(statement, "targets", ()) if isinstance(each, ast.Name)}
    uses = {
        next(each.lineno for each in reversed(around) if isinstance(each, ast.stmt))
        for node, around in _nodes(tree, ())
        if isinstance(node, ast.Name) and node.id in names
        if any(isinstance(each, Function) for each in around)
    }
    return tuple(sorted(uses)) or (ON_IMPORT,)


def _with(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _as_source(node: ast.AST) -> bytes:
    text = ast.unparse(node)
    return (text if isinstance(node, ast.stmt | ast.Constant | ast.Name | ast.Call) else f"({text})").encode()
