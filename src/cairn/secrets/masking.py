from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from cairn.files import parse_yaml
from cairn.findings import Finding
from cairn.secrets.code import secrets_in_code
from cairn.secrets.recognition import secrets_in, secrets_in_text

MASK = "[secret]"
_LONG_ENOUGH = 8  # a shorter secret is masked only as a whole word


def mask(text: str, known: Iterable[str] = ()) -> str:
    """Replace the known secrets, and those that the text itself gives away."""
    secrets = {*known, *secrets_in_text(text)}
    quoted = {form[1:-1] for secret in secrets for form in (repr(secret), json.dumps(secret))}
    for secret in sorted(filter(None, secrets | quoted), key=len, reverse=True):
        if len(secret) >= _LONG_ENOUGH:
            text = text.replace(secret, MASK)
        else:
            text = re.sub(rf"(?<![\w\[]){re.escape(secret)}(?!\w)", MASK, text)
    return text


def mask_finding(finding: Finding) -> Finding:
    message, where, fix, *evidence = map(mask, (finding.message, finding.where, finding.fix, *finding.evidence))
    return replace(finding, message=message, where=where, fix=fix, evidence=tuple(evidence))


def record_secrets(records: Iterable[Mapping[str, Any]]) -> set[str]:
    """Find the secrets in run records. Earlier releases recognised fewer, and stored the rest."""
    found: set[str] = set()
    for record in filter(None, records):
        recipe = parse_yaml(record["recipe"], "the record's recipe").data
        found.update(secrets_in("", [recipe.get("settings"), recipe.get("env"), record.get("env")]))
        found.update(secret for _, secret in secrets_in_code(record.get("reward_source") or ""))
    return found
