"""Simple commands: builtins are carried out on the model of the shell, and programs are only noted."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from cairn.bash import conditions, tools
from cairn.bash.file_lookup import find_referenced_file, read_referenced_file
from cairn.bash.shell import Jump, Shell, Truth
from cairn.bash.state import Variable
from cairn.bash.syntax import Script
from cairn.bash.trace import Call, Word, is_known, plain

_Builtin = Callable[["Shell", str, Sequence[Word]], Truth]
_IDLE = (":", "true", "alias", "disown", "shopt", "sleep", "trap", "wait")
_PUSHED = "pushed folders"  # a variable, so that branches and subshells treat it as one; no script can name it
_ASCEND_PROBE = re.compile(r"torch[_-]npu|npu-smi|vllm[_-]ascend|is_npu_available")
_GPU_PROBE = re.compile(r"nvidia-smi|rocm-smi|\bnvcc\b|cuda\.is_available")
_PROBERS = re.compile(r"python[\d.]*|pip3?|command|which|type|hash|grep|npu-smi|nvidia-smi|rocm-smi|nvcc")
# These only prepare the machine, and may do so in ways that cannot be evaluated.
_SETS_UP_THE_MACHINE = re.compile(r"set_?env\.(ba)?sh$|/Ascend/|activate$|conda\.sh$|bashrc$|profile$")


def _texts(words: Sequence[Word]) -> list[str]:
    return [plain(word.text) for word in words]


def _count(words: Sequence[Word], default: int) -> int:
    return int(text) if re.fullmatch(r"\d{1,9}", text := "".join(_texts(words))) else default


def _print(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    texts = [word.text for word in words]
    target = texts[1] if name == "printf" and texts[:1] == ["-v"] and len(texts) > 1 else ""
    texts = texts[2:] if target else texts
    text = tools.echo(texts) if name == "echo" else tools.printf(texts[texts[:1] == ["--"] :])
    text = shell.unknown("this use of printf") if text is None else text
    if target:
        shell.state.assign(target, Word(text, shell.where))
    else:
        shell.write(text)
        is_usage_shown = shell.last_message.lower().startswith("usage") and shell.trace.counted_arguments
        shell.last_message = shell.last_message if is_usage_shown else text
    return True


def _test(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    return conditions.test(shell, [word.text for word in (words[:-1] if name == "[" else words)])


def _jump(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    if name in ("break", "continue"):
        raise Jump(name, True, shell.where, levels=_count(words, 1))
    status = (_count(words, 1) == 0 if is_known(words[0].text) else None) if words else shell.status
    raise Jump(name, status, shell.where)


def _set(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    texts = _texts(words)
    if "--" in texts:
        shell.state.arguments = tuple(words[texts.index("--") + 1 :])
    elif texts and (re.match(r"[-+]\w*a", texts[0]) or "allexport" in texts):
        shell.exports_all = texts[0].startswith("-")
    elif texts and not texts[0].startswith(("-", "+")):
        shell.state.arguments = tuple(words)
    return True


def _shift(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    if enough := (count := _count(words, 1)) <= len(shell.state.arguments):
        shell.state.arguments = shell.state.arguments[count:]
    return enough


def _unset(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    for text in _texts(words):
        if words[0].text == "-f":
            shell.functions.pop(text, None)
            continue
        name, _, index = text.rstrip("]").partition("[")
        key = shell.key(name, index)
        if (old := shell.state.variables.pop(name, None)) and index:
            items = {other: item for other, item in old.items.items() if other != key}
            shell.state.variables[name] = Variable(items, old.array, old.associative)
    return True


def _let(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    return shell.holds(",".join(word.text for word in words))


def _cd(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    state, target = shell.state, "".join(_texts(words[-1:]))
    here, pushed = Word(state.text("PWD") or "", shell.where), [*state.get(_PUSHED).items.values()]
    if name == "cd" and not words:
        target = state.text("HOME") or ""
    elif name == "pushd":
        state.assign(_PUSHED, here, len(pushed))
    elif name == "popd":
        target = pushed.pop().text if pushed else ""
        state.variables[_PUSHED] = Variable(dict(enumerate(pushed)))
    if target := (state.text("OLDPWD") or "") if target == "-" else target:
        if is_known(target):
            state.folder = Path(os.path.normpath(state.folder / target))
        state.assign("OLDPWD", here)
        state.assign("PWD", Word(str(state.folder) if is_known(target) else target, shell.where))
    return True


def _resolve(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    target = "" if name == "pwd" else "".join(_texts(words[-1:]))
    shell.write(os.path.normpath(Path(shell.state.text("PWD") or "", target)) + "\n")
    return True


def _cat(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    read = [read_referenced_file(shell.trace, shell.state.folder / text) for text in _texts(words)] or [shell.stdin]
    shell.write("".join(shell.unknown("a file that is not here") if text is None else text for text in read))
    return None if None in read else True


def _read(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    texts = _texts(words)
    flags = "".join(text for text in texts if text.startswith("-"))
    names = [text for text in texts if text.isidentifier()] or ["REPLY"]
    if shell.stdin is None or not is_known(shell.stdin) or set(flags) - set("-rad") or name != "read":
        for variable in names:
            shell.state.variables[variable] = Variable({0: Word(shell.unknown(f"what `{name}` reads"), shell.where)})
        return False if name == "getopts" and not shell.state.arguments else None
    line, end, shell.stdin = shell.stdin.partition("\0" if "d" in flags else "\n")
    blanks, gap = shell.separators()
    most = 0 if "a" in flags else len(names) - 1
    fields = re.split(gap, line.strip(blanks), maxsplit=most) if most or "a" in flags else [line.strip(blanks)]
    shell.trace.spend(shell.where, steps=len(fields), characters=len(shell.stdin))
    if "a" in flags:
        fields = fields if fields[-1] else fields[:-1]
        items: dict[int | str, Word] = {i: Word(text, shell.where) for i, text in enumerate(fields)}
        shell.state.variables[names[0]] = Variable(items, array=True)
    else:
        for variable, text in zip(names, [*fields, *[""] * len(names)], strict=False):
            shell.state.assign(variable, Word(text, shell.where))
    return bool(end)


def _eval(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    text = " ".join(word.text for word in words)
    return shell.run_source(Script.at(text, shell.where))


def _source(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    file = words[0] if words else Word("", shell.where)
    named = Path(os.path.normpath(shell.state.folder / plain(file.text)))
    path = find_referenced_file(shell.trace, file.text, shell.state.folder, shell.home)
    is_own = path == named and path.parent == shell.home and path.suffix == ".sh"
    if _SETS_UP_THE_MACHINE.search(file.text) and not is_own:
        return _note(shell, [Word("source", file.where), file])
    if not path:
        shell.trace.unread_files.append(file)
        return None
    if path != named and file.text.startswith("/"):
        shell.trace.found_elsewhere[file] = path
    return shell.run_file(path, words[1:] or None)


def _shell(shell: Shell, words: Sequence[Word]) -> tuple[Truth] | None:
    """Follow `bash FILE`, `./FILE.sh` and `bash -c TEXT`, also after a wrapper such as nohup."""
    texts = _texts(words)
    start = next((i + 1 for i, text in enumerate(texts) if Path(text).name in ("bash", "sh")), 0)
    at = next((i for i in range(start, len(texts)) if not texts[i].startswith("-")), None)
    if at is None or texts[0] == "ssh":
        return None
    if start and any(re.fullmatch("-[a-z]*c", text) for text in texts[start:at]):
        with shell.child_process(words[at + 2 :]):
            shell.status = shell.run_source(Script.at(words[at].text, words[at].where))
        return (shell.status,)
    is_script = texts[at].endswith(".sh") and not _SETS_UP_THE_MACHINE.search(texts[at])
    if not is_script or not (path := find_referenced_file(shell.trace, texts[at], shell.state.folder, shell.home)):
        return None
    with shell.child_process(words[at + 1 :]):
        shell.state.assign("0", Word(str(path), shell.where))
        shell.status = shell.run_file(path, None)
    return (shell.status,)


_BUILTINS: dict[str, _Builtin] = {
    **dict.fromkeys(("echo", "printf"), _print),
    **dict.fromkeys(("[", "test"), _test),
    **dict.fromkeys(("break", "continue", "return", "exit"), _jump),
    **dict.fromkeys(("cd", "pushd", "popd"), _cd),
    **dict.fromkeys(("pwd", "realpath", "readlink"), _resolve),
    **dict.fromkeys(("read", "mapfile", "readarray", "getopts"), _read),
    **dict.fromkeys(("source", "."), _source),
    **{"set": _set, "shift": _shift, "unset": _unset, "let": _let, "cat": _cat, "eval": _eval},
}


def _note(shell: Shell, words: Sequence[Word]) -> Truth:
    shell.trace.spend(shell.where, characters=len(shell.state.variables) * 4)
    env, folder = shell.state.exported(), shell.state.folder
    shell.trace.calls.append(Call(tuple(words), env, folder, shell.statement, captured=shell.substitutions > 0))
    return True


def _program(shell: Shell, name: str, words: Sequence[Word]) -> Truth:
    texts = _texts(words)
    line = " ".join(texts)
    if (output := tools.tool_output(name, texts[1:], shell.stdin)) is not None:
        grep_flags = "".join(text for text in texts if text.startswith("-")) if name == "grep" else ""
        shell.write("" if "q" in grep_flags else output)
        return bool(output) and "c" not in grep_flags  # the only count that is known is 0
    on_ascend, on_gpu = _ASCEND_PROBE.search(line), _GPU_PROBE.search(line)
    is_work = "install" in texts or (name.startswith("python") and not {"-c", "pip"} & {*texts})
    if _PROBERS.fullmatch(name) and (on_ascend or on_gpu) and not is_work:
        present = bool(on_ascend) == shell.ascend
        prints = "print" in line if name.startswith("python") else present
        shell.write(shell.unknown(f"what `{name}` prints") if prints else "")
        return present
    _note(shell, words)
    shell.write(shell.unknown(f"what `{shell.trace.shown(name)[:40]}` prints"))
    return None


def run_command(shell: Shell, words: Sequence[Word]) -> Truth:
    if not words:
        return True
    name, shell.where = plain(words[0].text), words[0].where
    if name in shell.functions:
        return shell.call_function(name, words[1:])
    if name in ("exec", "time", "builtin") or (name == "command" and "-v" not in _texts(words[1:2])):
        return run_command(shell, words[1:])
    if name in _IDLE or name == "false":
        return name != "false"
    if name in _BUILTINS:
        return _BUILTINS[name](shell, name, words[1:])
    with contextlib.suppress(OSError):
        if followed := _shell(shell, words):
            return followed[0]
    return _program(shell, name.rpartition("/")[2], words)
