"""Walks a script's statements on a model of the shell. No process is started and no file is written."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cairn.files import read_text
from cairn.files.text import source_name
from cairn.importing.shell import flow, redirects
from cairn.importing.shell.assignments import assign, declare
from cairn.importing.shell.commands import run_command
from cairn.importing.shell.conditions import Answer, extended_test, negated
from cairn.importing.shell.expansion import Expander
from cairn.importing.shell.flow import Jump
from cairn.importing.shell.neighbours import MAX_SCRIPT_BYTES, read_neighbour
from cairn.importing.shell.state import State, Variable
from cairn.importing.shell.syntax import Source, syntax_error
from cairn.importing.shell.trace import MARKS, MAX_DEPTH, Trace, Word, is_known, plain, refusal
from cairn.importing.shell.words import Unclosed

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST_OF_EMPTINESS = re.compile(r"\s-[zn]\s")


class Interpreter(Expander):
    def __init__(self, state: State, home: Path, *, ascend: bool) -> None:
        super().__init__(state, Trace())
        self.home, self.ascend = home, ascend  # the script's folder; whether probes find NPUs or GPUs
        self.source = Source("", "")
        self.functions: dict[str, tuple[Source, Node]] = {}
        self.shadowed: list[dict[str, Variable | None]] = []  # by each running function's locals
        self.possible_jumps: list[tuple[str, State, Word]] = []
        self.stdin: str | None = None
        self.output: list[str] = []
        self.last_message = self.statement = ""
        self.exports_all = False
        self.substitutions = self.depth = 0

    def write(self, text: str) -> None:
        self.trace.spend(self.where, characters=len(text))
        self.output.append(text)

    def holds(self, expression: str) -> Answer:
        value = plain(self.arithmetic(expression))
        return value != "0" if is_known(value) else None

    @contextlib.contextmanager
    def capturing(self) -> Iterator[list[str]]:
        outer, self.output = self.output, []
        try:
            yield self.output
        finally:
            self.output = outer

    @contextlib.contextmanager
    def subshell(self) -> Iterator[None]:
        self.trace.spend(self.where, characters=len(self.state.variables))
        outer, self.state = self.state, self.state.copy()
        try:
            yield
        except Jump as jump:
            self.status = jump.status
        finally:
            self.state = outer

    @contextlib.contextmanager
    def child_process(self, arguments: Sequence[Word]) -> Iterator[None]:
        with self.subshell():
            inherited = {n: v for n, v in self.state.variables.items() if v.exported or n in ("HOME", "PWD", "0")}
            self.state = State(inherited, tuple(arguments), self.state.folder)
            yield

    def substitute(self, commands: str) -> str:
        where, self.substitutions = self.where, self.substitutions + 1
        with self.subshell(), self.capturing() as output:
            self.status = self.run_source(Source.at(re.sub(r"^\s*<(?!<)", "cat ", commands), where))
        self.where, self.substitutions = where, self.substitutions - 1
        return "".join(output).rstrip("\n")

    def run_source(self, source: Source, node: Node | None = None) -> Answer:
        self.trace.spend(self.where, characters=0 if node else len(source.text) * 8)
        outer, self.source = self.source, source
        try:
            return self.run(node or source.parse())
        finally:
            self.source = outer

    def _returning(self, source: Source, node: Node | None, arguments: Sequence[Word] | None) -> Answer:
        outer = self.state.arguments
        self.state.arguments = outer if arguments is None else tuple(arguments)
        with flow.landing(self, "return"):
            try:
                self.status = self.run_source(source, node)
            except Jump as jump:
                if jump.kind != "return":
                    raise
                self.status = jump.status
        if arguments is not None:
            self.state.arguments = outer
        return self.status

    def run_file(self, path: Path, arguments: Sequence[Word] | None, text: str | None = None) -> Answer:
        name, outer = source_name(path), self.state.get("BASH_SOURCE")
        self.trace.texts[name] = text = (read_neighbour(self.trace, path) or "") if text is None else text
        self.state.assign("BASH_SOURCE", Word(str(path.absolute()), ""))
        status = self._returning(Source(text, name), None, arguments)
        self.state.variables["BASH_SOURCE"] = outer
        return status

    def call_function(self, name: str, arguments: Sequence[Word]) -> Answer:
        self.shadowed.append({})
        try:
            return self._returning(*self.functions[name], arguments)
        finally:
            self._restore(self.shadowed.pop())

    def _restore(self, variables: Mapping[str, Variable | None]) -> None:
        for name, variable in variables.items():
            self.state.variables.pop(name, None)
            if variable:
                self.state.variables[name] = variable

    def run_all(self, nodes: Sequence[Node]) -> Answer:
        status: Answer = True
        for node in nodes:
            if node.is_named and node.type != "comment":
                status = self.run(node)
        return status

    def run(self, node: Node) -> Answer:
        self.where, self.depth = self.source.where(node), self.depth + 1
        self.trace.spend(self.where, steps=1)
        try:
            if self.depth > MAX_DEPTH:
                raise refusal(f"nests commands, functions and sourced files more than {MAX_DEPTH} deep", self.where)
            if not (handler := _HANDLERS.get(node.type)):
                raise syntax_error(f"Cairn does not know this {node.type.replace('_', ' ')}", self.where)
            self.status = handler(self, node)
            return self.status
        finally:
            self.depth -= 1

    def command(self, node: Node, further: Sequence[Node] = ()) -> Answer:
        inner = [child for child in node.children if child.type.endswith("_redirect")]
        start = next((i for i, child in enumerate(node.children) if child.type == "command_name"), node.child_count)
        words = []
        for first, last in [
            *((name, node.children[-1]) for name in node.children[start:][:1]),
            *zip(further, further, strict=True),
        ]:
            words += self.words(self.source.between(first, last, inner), self.source.where(first))
        outer: dict[str, Variable | None] = {}
        for prefix in (child for child in node.children[:start] if child.type == "variable_assignment"):
            variables = dict(self.state.variables)
            name = assign(self, self.source.of(prefix), self.source.where(prefix))
            if words:
                outer.setdefault(name, variables.get(name))
                self.state.variables[name] = replace(self.state.get(name), exported=True)
        self.statement = self.source.where(node)
        try:
            return redirects.with_redirects(self, inner, lambda: run_command(self, words))
        finally:
            self._restore(outer)

    def _test(self, node: Node) -> Answer:
        text = self.source.of(node)
        if text.startswith("(("):
            return self.holds(text[2:-2])
        self.probing = bool(_TEST_OF_EMPTINESS.search(text))
        answer = extended_test(self, text[2:-2]) if text.startswith("[[") else self._whole(node)
        self.probing = False
        return answer

    def _whole(self, node: Node) -> Answer:
        return run_command(self, self.words(self.source.of(node), self.source.where(node)))

    def _assignment(self, node: Node) -> Answer:
        text = self.source.of(node)
        self.status = True if "$?" not in text else self.status
        assign(self, text, self.source.where(node))
        return self.status

    def _declaration(self, node: Node) -> Answer:
        declare(self, self.source.of(node), self.source.where(node))
        return True

    def _block(self, node: Node) -> Answer:
        return self._test(node) if self.source.of(node).startswith("((") else self.run_all(node.children)

    def _subshell(self, node: Node) -> Answer:
        with self.subshell():
            self.status = self.run_all(node.children)
        return self.status

    def _function(self, node: Node) -> Answer:
        if (name := node.child_by_field_name("name")) and (body := node.child_by_field_name("body")):
            self.functions[self.source.of(name)] = (self.source, body)
        return True

    def _pipeline(self, node: Node) -> Answer:
        stages = (child for child in node.named_children if child.type != "comment")
        return redirects.pipeline(self, [functools.partial(self.run, stage) for stage in stages])


_HANDLERS: dict[str, Callable[[Interpreter, Node], Answer]] = {
    **dict.fromkeys(("program", "do_group", "variable_assignments"), lambda shell, node: shell.run_all(node.children)),
    "c_style_for_statement": flow.counting_statement,
    "case_statement": flow.case_statement,
    "command": Interpreter.command,
    "compound_statement": Interpreter._block,
    "declaration_command": Interpreter._declaration,
    "for_statement": flow.for_statement,
    "function_definition": Interpreter._function,
    "if_statement": flow.if_statement,
    "list": flow.and_or,
    "negated_command": lambda shell, node: negated(shell.run_all(node.children)),
    "pipeline": Interpreter._pipeline,
    "redirected_statement": redirects.redirected_statement,
    "subshell": Interpreter._subshell,
    "test_command": Interpreter._test,
    "unset_command": Interpreter._whole,
    "variable_assignment": Interpreter._assignment,
    "while_statement": flow.while_statement,
}


def evaluate(path: Path, env: Mapping[str, str], arguments: Sequence[str] = (), *, ascend: bool = True) -> Trace:
    """What a script would do, started from the working directory with only `env`, HOME and PWD set."""
    text = MARKS.sub("\ufffd", read_text(path, MAX_SCRIPT_BYTES))
    if "\0" in text:
        raise syntax_error(
            "it holds a NUL character", f"{source_name(path)}:{text.count(chr(10), 0, text.index(chr(0))) + 1}"
        )
    own = {"HOME": str(Path.home()), "PWD": str(Path.cwd()), "0": str(path.absolute())}
    variables = {name: Variable({0: Word(value, "")}) for name, value in own.items()}
    variables |= {
        name: Variable({0: Word(MARKS.sub("", v), f"--env {name}")}, exported=True) for name, v in env.items()
    }
    given = tuple(Word(MARKS.sub("", argument), "--arg") for argument in arguments)
    shell = Interpreter(State(variables, given, Path.cwd()), path.absolute().parent, ascend=ascend)
    shell.where = f"{source_name(path)}:1"
    try:
        shell.run_file(path, None, text)
    except Jump as jump:
        shell.trace.ended = Word(shell.last_message.strip(), jump.where)
    except Unclosed as fault:
        raise syntax_error(f"{fault} is never closed", shell.where) from None
    except RecursionError:
        raise refusal("nests its expressions too deeply", shell.where) from None
    return shell.trace
