"""A pretend Ascend host on which an unmodified trainer runs on the CPU.

`python -m cairn_mock -- COMMAND...` is the only way in. The package runs beside the trainer and imports nothing of
`cairn`; this file stays empty because every Python process of a mock run imports it.
"""
