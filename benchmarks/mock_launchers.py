"""Mock runs of verl's own launchers for NPUs: mock_launchers.py CHECKOUT [PART_OF_A_NAME...] [--runtime=local]

Each script is imported, never run, and its recipe goes through `cairn run --mock` unchanged. That takes a minute each.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from launchers import ARGUMENTS, FAULTS, FOLDERS, TRAINS, examine

from cairn.files import read_text

FOR_NPUS = re.compile(r"(?<![a-z])(npu|ascend)", re.IGNORECASE)


def cairn(*words):
    result = subprocess.run([sys.executable, "-m", "cairn", *words, "--json"], capture_output=True, text=True)
    return json.loads(result.stdout)


def outcome_of(script, folder, flags):
    """Return how the launcher's mock run ended, and why."""
    arguments = [f"--arg={word}" for word in ARGUMENTS] if "<nproc_per_node> <save_path>" in read_text(script) else []
    recipe = folder / f"{script.parent.name}-{script.stem}.yaml"
    result = cairn("import", script, "--out", recipe, *arguments)
    if not any(finding["severity"] == "error" for finding in result["findings"]):
        result = cairn("run", recipe, "--mock", "--mock-nodes", "1", "--quiet", *flags)
    errors = [finding for finding in result["findings"] if finding["severity"] == "error"]
    if not errors:
        shown = [
            each["feature"] + f" ({each['status']})" * (each["status"] != "exercised") for each in result["coverage"]
        ]
        return ("train" if result["depth"] == "train" else "marked"), ", ".join(shown)
    known = {fault["code"] for fault in FAULTS if str(script) in fault["scripts"]}
    named = next((error for error in errors if error["code"] in known), None)
    outcome = "true fault" if named else "FAILED" if result.get("id") else "refused"
    return outcome, "{code}: {message}".format(**(named or errors[0]))[:300]


def main(arguments):
    flags, words = [word for word in arguments if word.startswith("--")], [w for w in arguments if w[:2] != "--"]
    if not words:
        print("Nothing measured: name a checkout of verl.")
        return
    os.chdir(words[0])
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("DATA_PATH", folder)
        for script in sorted(path for top in FOLDERS for path in Path(top).rglob("*.sh")):
            text = read_text(script)
            is_wanted = not words[1:] or any(part in str(script) for part in words[1:])
            if (
                is_wanted
                and TRAINS.search(text)
                and FOR_NPUS.search(f"{script} {text}")
                and examine(script, Path(folder))[0]
            ):
                outcome, detail = outcome_of(script, Path(folder), flags)
                counts[outcome] += 1
                print(f"{outcome:<10} {script}\n           {detail}", flush=True)
    share = (counts["train"] + counts["true fault"]) / counts.total()
    print(f"{counts.total()} launchers: {dict(counts)}; at depth train or a true fault: {share:.1%}")


if __name__ == "__main__":
    main(sys.argv[1:])
