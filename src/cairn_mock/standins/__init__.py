"""Modules under the names of the Ascend libraries. Only the launcher puts this folder on the import path."""
