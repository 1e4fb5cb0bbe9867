"""What the benchmark finds. Times are in seconds, and memory is in bytes."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Row:
    """One workload. Each pair is (forward, backward)."""

    ours: tuple[float, float]
    peers: dict[str, tuple[float, float]]
    roof: tuple[float, float]
    scratch: tuple[int, int] | None  # Only a GPU's allocator tells.
    scratch_limit: tuple[int, int]
    failed_peers: dict[str, str] = field(default_factory=dict)
    bar: str | None = None
    met: bool | None = None

    @property
    def best_names(self):
        return tuple(min(self.peers, key=lambda name: self.peers[name][way]) for way in (0, 1))

    @property
    def best(self):
        return tuple(self.peers[name][way] for way, name in enumerate(self.best_names))

    @property
    def speedup(self):
        return sum(self.best) / sum(self.ours)

    @property
    def share_of_roof(self):
        return tuple(roof / ours for roof, ours in zip(self.roof, self.ours, strict=True))


@dataclass(frozen=True)
class Figure:
    """One number, of which less is better."""

    what: str
    ours: float
    unit: str = ""  # "µs", "ms" or "s" for a time.
    peer_name: str | None = None
    peer: float | None = None
    at_most: float | None = None  # With a peer, as a multiple of the peer's number.

    @property
    def met(self):
        if self.at_most is None:
            return None
        return self.ours <= self.at_most * (1 if self.peer is None else self.peer)
