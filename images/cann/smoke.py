import json
import os
import platform
import sys
from pathlib import Path

layer = json.loads(Path("layer.json").read_text())
if not platform.python_version().startswith(f"{layer['python']}."):
    sys.exit(f"error: the base has Python {platform.python_version()}, and this stack needs {layer['python']}")
if not (home := os.environ.get("ASCEND_HOME_PATH")):
    sys.exit("error: the base has no CANN under /usr/local/Ascend; --stand-in builds without one")
info = Path(home, f"{platform.machine()}-linux/ascend_toolkit_install.info")
stated = dict(line.split("=", 1) for line in info.read_text().splitlines() if "=" in line) if info.exists() else {}
found = stated.get("version", "unknown").strip()
print("CANN", found)
if not found.lower().startswith(layer["cann"].lower()):
    # Only a warning: a base that the user chose may differ on purpose.
    print(f"warning: the base has CANN {found}, and this stack is for {layer['cann']}")
