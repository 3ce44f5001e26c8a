import json
import platform
import sqlite3
import ssl
from pathlib import Path

wanted = json.loads(Path("layer.json").read_text())["python"]
assert platform.python_version().startswith(f"{wanted}."), f"Python is {platform.python_version()}, not {wanted}"
print(platform.python_version(), ssl.OPENSSL_VERSION, sqlite3.sqlite_version)
