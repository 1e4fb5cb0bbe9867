"""What every measurement of one run shares."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    device: str  # "cpu" or "cuda".
    peers: tuple[str, ...]
    shrink: int  # Divides the work.
    repeats: int
    bandwidth: float  # Of a large copy, in bytes a second.
