"""The parts of refinement that can be switched off, to measure what each is worth."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Ideas:
    cut_segments: bool = True
    stages: bool = True
    absorb: bool = True
    cut_under: float = 0.3
    piece: int = 30
    patch: int = 8
    tol: float = 0.03
    tolz: float = 0.01
    soft: bool = True
    unl: float = 0.5
    power: float = 1.0
    prior: float = 0.0
    small: int = 50
    own: float = 0.0
    far: float = 0.0
    mode: int = 0
    discard: float = 0.0


ALL_IDEAS = Ideas()
