"""Finds the finding codes and `CAIRN_*` variables in Cairn's source, for the test that the reference has them all."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

_CODE = re.compile(r"[a-z0-9*]+(-[a-z0-9*]+)*")
_VARIABLE = re.compile(r"(?<![A-Z_])CAIRN_[A-Z_]*[A-Z](?![A-Z_])")

Values = Mapping[str, list[ast.expr]]  # a name -> all that is assigned to it


def _code_positions(nodes: list[ast.AST]) -> Iterator[tuple[str, int]]:
    """Yield each function or class that takes `code: str`, with that argument's position in a call."""
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            fields = [(arg.arg, arg.annotation) for arg in node.args.args if arg.arg not in ("self", "cls")]
        elif isinstance(node, ast.ClassDef):
            fields = [(ast.unparse(it.target), it.annotation) for it in node.body if isinstance(it, ast.AnnAssign)]
        else:
            continue
        for position, (name, annotation) in enumerate(fields):
            if name == "code" and annotation and ast.unparse(annotation) == "str":
                yield node.name, position


def _assignments(nodes: list[ast.AST]) -> Iterator[tuple[str, ast.expr]]:
    def pairs(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
        if isinstance(target, ast.Name):
            yield target.id, value
        elif isinstance(value, ast.IfExp):
            yield from (*pairs(target, value.body), *pairs(target, value.orelse))
        elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            yield from (pair for each in zip(target.elts, value.elts, strict=False) for pair in pairs(*each))

    for node in nodes:
        if isinstance(node, ast.Assign):
            yield from pairs(node.targets[0], node.value)
        elif isinstance(node, ast.arguments):
            positional = zip(reversed(node.args), reversed(node.defaults), strict=False)
            defaults = (*positional, *zip(node.kwonlyargs, node.kw_defaults, strict=True))
            yield from ((arg.arg, value) for arg, value in defaults if value)


def _texts(node: ast.expr, values: Values) -> Iterator[str]:
    """Yield the texts that an expression can be. The open parts of an f-string become `*`."""
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.JoinedStr(parts):
            yield "".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in parts)
        case ast.Name(name):
            others = {key: value for key, value in values.items() if key != name}
            yield from (text for value in values.get(name, ()) for text in _texts(value, others))
        case ast.IfExp(_, first, second) | ast.BoolOp(_, [first, second]):
            yield from (*_texts(first, values), *_texts(second, values))
        case ast.Call(ast.Attribute(attr="get"), [_, default]):
            yield from _texts(default, values)


def _callees(node: ast.expr) -> list[str]:
    if isinstance(node, ast.IfExp):
        return _callees(node.body) + _callees(node.orelse)
    return [node.attr] if isinstance(node, ast.Attribute) else [node.id] if isinstance(node, ast.Name) else []


def codes_in(folder: Path) -> dict[str, list[str]]:
    """Return each code that the files in a folder can give, with its places. `health-*` stands for a family."""
    modules = {path: list(ast.walk(ast.parse(path.read_bytes()))) for path in sorted(folder.rglob("*.py"))}
    positions, constants = defaultdict(set), defaultdict(list)
    for nodes in modules.values():
        for name, position in _code_positions(nodes):
            positions[name].add(position)
        for name, value in _assignments(nodes):
            if name.isupper() and not name.startswith("_"):
                constants[name].append(value)
    places = defaultdict(list)
    for path, nodes in modules.items():
        own = defaultdict(list)
        for name, value in _assignments(nodes):
            own[name].append(value)
        values = constants | own
        for call in (node for node in nodes if isinstance(node, ast.Call)):
            wanted = {position for name in _callees(call.func) for position in positions.get(name, ())}
            given = [argument for position, argument in enumerate(call.args) if position in wanted]
            given += [keyword.value for keyword in call.keywords if keyword.arg == "code"]
            for text in (text for argument in given for text in _texts(argument, values)):
                if _CODE.fullmatch(text) and text.strip("*"):
                    places[text].append(f"{path.relative_to(folder)}:{call.lineno}")
    for path in sorted(folder.rglob("keys.yaml")):
        for code in re.findall(r"^[^#\n]*\bcode: ([a-z0-9-]+)", path.read_text("utf-8"), re.MULTILINE):
            places[code].append(str(path.relative_to(folder)))
    return dict(places)


def variables_in(*folders: Path) -> set[str]:
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    texts = (path.read_text("utf-8") for path in files if path.suffix in (".py", ".sh", ".pth", ""))
    return {name for text in texts for name in _VARIABLE.findall(text)}
