"""Branches and loops, also those whose condition is not known.

Both sides of such a branch are evaluated, and a variable on which they disagree becomes unknown. A side that exits
is a guard, and the other side stands.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from cairn.bash.conditions import case_matches, negated
from cairn.bash.shell import Jump, Shell, Truth
from cairn.bash.state import State
from cairn.bash.trace import Word, is_known, plain

if TYPE_CHECKING:
    from tree_sitter import Node

Action = Callable[[], Truth]


def _doubt(shell: Shell, what: str, where: str) -> Word:
    shell.where = where
    shell.trace.spend(where, characters=sum(len(v.items) + 4 for v in shell.state.variables.values()) * 4)
    return Word(shell.unknown(what), where)


def _attempt(shell: Shell, action: Action) -> tuple[Truth, Jump | None, str]:
    with shell.capturing() as output:
        try:
            status, jump = action(), None
        except Jump as taken:
            status, jump = taken.status, taken
    return status, jump, "".join(output)


def branch(shell: Shell, answer: Truth, where: str, then: Action, otherwise: Action) -> Truth:
    if answer is not None:
        return then() if answer else otherwise()
    doubt, before = _doubt(shell, "a condition that only the machine can answer", where), shell.state.copy()
    sides = [(*_attempt(shell, then), shell.state)]
    shell.state = before
    sides.append((*_attempt(shell, otherwise), shell.state))
    sides = [side for side in sides if not side[1] or side[1].kind != "exit"] or sides[:1]
    (status, jump, output, shell.state), (other_status, other_jump, other_output, other) = sides[0], sides[-1]
    if other is not shell.state:
        shell.state.merge(other, doubt)
    shell.write(output if output == other_output else doubt.text)
    status = status if status == other_status else None
    if jump and other_jump and jump.kind == other_jump.kind:
        raise Jump(jump.kind, status, jump.where, jump.levels)
    for taken in filter(None, (jump, other_jump)):
        shell.possible_jumps.append((taken.kind, shell.state.copy(), doubt))
    return status


@contextlib.contextmanager
def landing(shell: Shell, *kinds: str) -> Iterator[None]:
    """Mark the end of a loop or a function, which a jump under an unknown condition may have reached early."""
    count = len(shell.possible_jumps)
    try:
        yield
    finally:
        jumps = shell.possible_jumps[count:]
        shell.possible_jumps[count:] = [jump for jump in jumps if jump[0] not in kinds]
        for kind, state, doubt in jumps:
            if kind in kinds:
                shell.state.merge(state, doubt)
                shell.status = None


def _between(nodes: Sequence[Node], after: tuple[str, ...], before: tuple[str, ...]) -> list[Node]:
    start = next(index for index, node in enumerate(nodes) if node.type in after) + 1
    end = next((index for index in range(start, len(nodes)) if nodes[index].type in before), len(nodes))
    return list(nodes[start:end])


def if_statement(shell: Shell, node: Node) -> Truth:
    def arm(clauses: Sequence[Node]) -> Truth:
        if not clauses or clauses[0].type == "else_clause":
            return shell.run_all(clauses[0].children) if clauses else True
        children = clauses[0].children
        answer = shell.run_all(_between(children, ("if", "elif"), ("then",)))
        body = functools.partial(shell.run_all, _between(children, ("then",), ("elif_clause", "else_clause")))
        return branch(shell, answer, shell.source.where(clauses[0]), body, lambda: arm(clauses[1:]))

    return arm([node, *(child for child in node.children if child.type in ("elif_clause", "else_clause"))])


def case_statement(shell: Shell, node: Node) -> Truth:
    subject = _between(node.children, ("case",), ("in",))
    value = plain(shell.text(shell.source.between(subject[0], subject[-1])))

    def body(items: Sequence[Node]) -> Truth:
        status = shell.run_all(_between(items[0].children, (")",), ()))
        goes_on = {";&": body, ";;&": arm}.get(items[0].children[-1].type)
        return goes_on(items[1:]) if goes_on and items[1:] else status

    def arm(items: Sequence[Node]) -> Truth:
        for index, item in enumerate(items):
            closer = next(child for child in item.children if child.type == ")")
            written = shell.source.text[item.start_byte : closer.start_byte].lstrip("(").replace("\\\n", "")
            answers = [case_matches(shell, value, choice.strip()) for choice in written.split("|")]
            if any(answer is not False for answer in answers):
                then, otherwise = functools.partial(body, items[index:]), functools.partial(arm, items[index + 1 :])
                return branch(shell, any(answers) or None, shell.source.where(node), then, otherwise)
        return True

    return arm([child for child in node.children if child.type == "case_item"])


def and_or(shell: Shell, node: Node, last: Action | None = None) -> Truth:
    left, *_, right = (child for child in node.named_children if child.type != "comment")
    is_and = any(child.type == "&&" for child in node.children)
    answer = shell.run(left)
    goes_on = answer if is_and else negated(answer)
    return branch(shell, goes_on, shell.source.where(node), last or (lambda: shell.run(right)), lambda: not is_and)


def _loop(shell: Shell, node: Node, turns: Iterator[Truth]) -> Truth:
    """Run the body for each turn. After a turn that is in doubt, all that the loop changed is unknown."""
    where, body, count = shell.source.where(node), node.child_by_field_name("body"), len(shell.possible_jumps)
    before: State = shell.state.copy()
    with landing(shell, "break", "continue"):
        for answer in turns:
            if answer is False or body is None:
                break
            shell.trace.spend(where, steps=1)
            jump = None
            try:
                shell.run(body)
            except Jump as taken:
                jump = taken
            if answer is None or any(kind != "continue" for kind, _, _ in shell.possible_jumps[count:]):
                shell.state.merge(before, _doubt(shell, "a loop whose turns only the machine can count", where))
                break
            if jump and (jump.kind in ("return", "exit") or jump.levels > 1):
                raise Jump(jump.kind, jump.status, jump.where, jump.levels - 1)
            if jump and jump.kind == "break":
                break
    return True


def while_statement(shell: Shell, node: Node) -> Truth:
    def turns() -> Iterator[Truth]:
        while True:
            answer = shell.run_all(_between(node.children, ("while", "until"), ("do_group",)))
            yield negated(answer) if node.children[0].type == "until" else answer

    return _loop(shell, node, turns())


def for_statement(shell: Shell, node: Node) -> Truth:
    name, values = shell.source.of(node.children[1]), node.children_by_field_name("value")
    words = list(shell.state.arguments)
    if values:
        words = shell.words(shell.source.between(values[0], values[-1]), shell.source.where(values[0]))

    def turns() -> Iterator[Truth]:
        for word in words:
            shell.state.assign(name, word)
            yield all(is_known(each.text) for each in words[:100]) or None

    return _loop(shell, node, turns())


def counting_statement(shell: Shell, node: Node) -> Truth:
    header = shell.source.text[node.children[1].end_byte : next(c for c in node.children if c.type == "))").start_byte]
    first, condition, step, *_ = [*header.split(";"), "", ""]

    def turns() -> Iterator[Truth]:
        shell.arithmetic(first)
        while True:
            yield shell.holds(condition.strip() or "1")
            shell.arithmetic(step)

    return _loop(shell, node, turns())
