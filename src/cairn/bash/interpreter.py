"""Walks a script's statements on a model of the shell. No process is started and no file is written."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cairn.bash import flow, redirects
from cairn.bash.assignments import assign, declare
from cairn.bash.commands import run_command
from cairn.bash.conditions import extended_test, negated
from cairn.bash.file_lookup import MAX_SCRIPT_BYTES, read_referenced_file
from cairn.bash.shell import Jump, Shell, Truth
from cairn.bash.state import State, Variable
from cairn.bash.syntax import Script, syntax_error
from cairn.bash.trace import MARKS, MAX_DEPTH, Trace, Word, refusal
from cairn.bash.words import Unclosed
from cairn.files import read_text
from cairn.files.text import source_name
from cairn.paths import expand_home

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST_OF_EMPTINESS = re.compile(r"\s-[zn]\s")


class Interpreter(Shell):
    def _returning(self, source: Script, node: Node | None, arguments: Sequence[Word] | None) -> Truth:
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

    def run_file(self, path: Path, arguments: Sequence[Word] | None, text: str | None = None) -> Truth:
        name, outer = source_name(path), self.state.get("BASH_SOURCE")
        self.trace.texts[name] = text = (read_referenced_file(self.trace, path) or "") if text is None else text
        self.state.assign("BASH_SOURCE", Word(str(path.absolute()), ""))
        status = self._returning(Script(text, name), None, arguments)
        self.state.variables["BASH_SOURCE"] = outer
        return status

    def call_function(self, name: str, arguments: Sequence[Word]) -> Truth:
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

    def run(self, node: Node) -> Truth:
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

    def command(self, node: Node, further: Sequence[Node] = ()) -> Truth:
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

    def _test(self, node: Node) -> Truth:
        text = self.source.of(node)
        if text.startswith("(("):
            return self.holds(text[2:-2])
        self.probing = bool(_TEST_OF_EMPTINESS.search(text))
        answer = extended_test(self, text[2:-2]) if text.startswith("[[") else self._whole(node)
        self.probing = False
        return answer

    def _whole(self, node: Node) -> Truth:
        return run_command(self, self.words(self.source.of(node), self.source.where(node)))

    def _assignment(self, node: Node) -> Truth:
        text = self.source.of(node)
        self.status = True if "$?" not in text else self.status
        assign(self, text, self.source.where(node))
        return self.status

    def _declaration(self, node: Node) -> Truth:
        declare(self, self.source.of(node), self.source.where(node))
        return True

    def _block(self, node: Node) -> Truth:
        return self._test(node) if self.source.of(node).startswith("((") else self.run_all(node.children)

    def _subshell(self, node: Node) -> Truth:
        with self.subshell():
            self.status = self.run_all(node.children)
        return self.status

    def _function(self, node: Node) -> Truth:
        if (name := node.child_by_field_name("name")) and (body := node.child_by_field_name("body")):
            self.functions[self.source.of(name)] = (self.source, body)
        return True

    def _pipeline(self, node: Node) -> Truth:
        stages = (child for child in node.named_children if child.type != "comment")
        return redirects.pipeline(self, [functools.partial(self.run, stage) for stage in stages])


_HANDLERS: dict[str, Callable[[Interpreter, Node], Truth]] = {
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
    """Compute what a script would do, started from the working directory with only `env`, HOME and PWD set."""
    text = MARKS.sub("\ufffd", read_text(path, MAX_SCRIPT_BYTES))
    if "\0" in text:
        raise syntax_error(
            "it holds a NUL character", f"{source_name(path)}:{text.count(chr(10), 0, text.index(chr(0))) + 1}"
        )
    own = {"HOME": str(expand_home("~")), "PWD": str(Path.cwd()), "0": str(path.absolute())}
    variables = {name: Variable({0: Word(value, "")}) for name, value in own.items()}
    variables |= {
        name: Variable({0: Word(MARKS.sub("", v), f"--env {name}")}, exported=True) for name, v in env.items()
    }
    given = tuple(Word(MARKS.sub("", argument), "--arg") for argument in arguments)
    shell = Interpreter(State(variables, given, Path.cwd()), path.absolute().parent, ascend=ascend)
    shell.where = f"{source_name(path)}:1"
    try:
        shell.run_file(path, None, re.sub(r"(?<=\s)\\\n?\Z", "", text))  # bash drops a backslash that ends the file
    except Jump as jump:
        shell.trace.ended = Word(shell.last_message.strip(), jump.where)
    except Unclosed as problem:
        raise syntax_error(f"{problem} is never closed", shell.where) from None
    except RecursionError:
        raise refusal("nests its expressions too deeply", shell.where) from None
    return shell.trace
