"""Is this host ready? Every check says what it found, or that it could not look."""

from cairn.host.doctor.examination import examine
from cairn.host.doctor.model import Check, Examination, Question
from cairn.host.doctor.report import redacted_report

__all__ = ["Check", "Examination", "Question", "examine", "redacted_report"]
