"""How the learning rate moves. A schedule has no state, so it resumes exactly."""

from dataclasses import dataclass

from pydantic import NonNegativeFloat


@dataclass(frozen=True)
class Linear:
    """Rise over the first `warmup` of the steps, then move in a straight line to `final` times the rate."""

    warmup: NonNegativeFloat = 0
    final: NonNegativeFloat = 1

    def __call__(self, step: int, steps: int) -> float:
        rising = int(self.warmup * steps)
        if step < rising:
            return (step + 1) / rising
        return 1 + (self.final - 1) * (step - rising) / (steps - rising)
