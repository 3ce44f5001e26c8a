"""What the rules of slime and vime look at."""

from __future__ import annotations

from dataclasses import dataclass, field

from cairn.checks.inspection import Inspection, Knob
from cairn.trainers.slime import Job


@dataclass(frozen=True)
class Subject:
    inspection: Inspection
    job: Job
    faulty: set[str] = field(default_factory=set)  # flags whose values were refused; no rule builds on them

    @property
    def trainer(self) -> str:
        return self.job.recipe.trainer

    def sound(self, *flags: str) -> bool:
        return self.faulty.isdisjoint(flags)

    def knob(self, flag: str) -> Knob:
        known = flag in self.job.given or flag in self.job.derived
        return Knob(self.job.get(flag) if self.sound(flag) else None, flag, self.job.where(flag) if known else "")

    def head(self, key: str) -> Knob:
        return Knob(None, key, self.job.recipe.origins.get(key, ""))

    def blame(self, *keys: str) -> str:
        """Each key is a flag, or a key of the head such as model or hardware.devices."""
        return self.inspection.blame(
            *(self.head(key) if key == "model" or "." in key else self.knob(key) for key in keys)
        )

    def has(self, flag: str) -> bool:
        """Whether the flag is on, or has a value other than zero."""
        return bool(self.job.get(flag))

    def error(self, code: str, message: str, keys: tuple[str, ...], fix: str) -> None:
        self.inspection.error(code, message, self.blame(*keys), fix)

    def warning(self, code: str, message: str, keys: tuple[str, ...], fix: str) -> None:
        self.inspection.warning(code, message, self.blame(*keys), fix)
