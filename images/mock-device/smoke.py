from importlib.util import find_spec

assert find_spec("cairn_mock.__main__"), "cairn_mock cannot be run"
