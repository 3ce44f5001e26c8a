"""A recipe from a shell launcher, which is read and never run."""

from cairn.importing.script import Imported, import_script, is_script

__all__ = ["Imported", "import_script", "is_script"]
