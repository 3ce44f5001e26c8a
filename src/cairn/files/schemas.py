"""Documents against the shipped JSON Schemas, with every problem as a finding."""

from __future__ import annotations

import contextlib
import functools
import json
import math
import sys
from collections.abc import Iterator
from typing import Any

from cairn.files.yaml_text import Document
from cairn.findings import Finding, did_you_mean, error
from cairn.paths import SCHEMAS

_TYPE_NAMES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "null": "null",
    "number": "a number",
    "object": "a mapping of keys to values",
    "string": "text",
}


@contextlib.contextmanager
def _hidden(module: str) -> Iterator[None]:
    modules: dict[str, Any] = sys.modules
    modules.setdefault(module, None)  # makes its import fail
    try:
        yield
    finally:
        if modules[module] is None:
            del modules[module]


@functools.cache
def _validator(schema_name: str) -> Any:
    # Where it is installed (Jupyter brings it), jsonschema would import it: two seconds, for formats never used here.
    with _hidden("rfc3987_syntax"):
        import jsonschema
    import referencing.jsonschema

    def retrieve(uri: str) -> Any:  # only shipped schemas: the default would fetch a URL
        contents = json.loads((SCHEMAS / uri.rpartition("/")[2]).read_bytes())
        del contents["$schema"]  # there jsonschema would go back to its own validator, which takes 2.0 for an integer
        return referencing.jsonschema.DRAFT202012.create_resource(contents)

    base = jsonschema.Draft202012Validator
    strict_numbers = base.TYPE_CHECKER.redefine_many(
        {
            "integer": lambda _, value: type(value) is int,
            "number": lambda _, value: type(value) in (int, float) and not math.isnan(value),
        }
    )
    strict = jsonschema.validators.extend(base, type_checker=strict_numbers)  # type: ignore[no-untyped-call]
    schema = retrieve(f"{schema_name}.schema.json").contents
    return strict(schema, registry=referencing.Registry(retrieve=retrieve))  # type: ignore[call-arg]


def _explain(problem: Any, document: Document) -> Iterator[Finding]:
    path = tuple(problem.absolute_path)
    name = ".".join(map(str, path)) or "The file"
    hint = problem.schema.get("description", "") if isinstance(problem.schema, dict) else ""
    shown = json.dumps(problem.instance, ensure_ascii=False, default=str)
    shown = shown if len(shown) <= 60 else shown[:57] + "..."
    if problem.validator == "additionalProperties":
        known = problem.schema.get("properties", {})
        for key in (key for key in problem.instance if key not in known):
            fix = did_you_mean(key, known) or f"The keys here are: {', '.join(known)}."
            yield error("schema", f"Unknown key {'.'.join(map(str, (*path, key)))}.", document.where(*path, key), fix)
        return
    if problem.validator == "type":
        kinds = [problem.validator_value] if isinstance(problem.validator_value, str) else problem.validator_value
        message = f"{name} must be {' or '.join(_TYPE_NAMES[kind] for kind in kinds)}, not {shown}."
    elif problem.validator == "enum":
        allowed = [str(value) for value in problem.validator_value]
        message = f"{name} must be one of {', '.join(allowed)}, not {shown}."
        hint = did_you_mean(str(problem.instance).lower(), allowed) or hint
    elif problem.validator in ("pattern", "anyOf", "oneOf", "not"):
        message = f"{name} cannot be {shown}."
    else:
        message = f"{name}: {problem.message[:300]}."
    yield error("schema", message, document.where(*path), hint or "Correct the value.")


def validate(document: Document, schema_name: str) -> list[Finding]:
    """List every way in which a document breaks `schema/<schema_name>.schema.json`."""
    problems = _validator(schema_name).iter_errors(document.data)
    return [finding for problem in problems for finding in _explain(problem, document)]
