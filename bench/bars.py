"""What a row must reach. `met` answers None where the peers that it needs were not timed."""

from dataclasses import dataclass

# Within this share of the roof a peer cannot be beaten, and noise decides who is ahead.
AT_THE_ROOF = 0.9
# From this speed-up on, nobody would keep a PyTorch formula for its speed alone.
CLOSE_TO_PEER = 0.9


def _keeps_up(result):
    """Whether no direction is more than 5% behind its peer, or 8% behind one at the roof."""
    return all(
        ours <= peer * (1.08 if roof / peer >= AT_THE_ROOF else 1.05)
        for ours, peer, roof in zip(result.ours, result.best, result.roof, strict=True)
    )


@dataclass(frozen=True)
class OfRoof:
    """On a GPU: a share of the roof, in each direction."""

    share: float

    def __str__(self):
        return f"{self.share:.0%} of roof"

    def met(self, result):
        if min(result.share_of_roof) < self.share:
            return False
        return _keeps_up(result) if result.peers else None


@dataclass(frozen=True)
class OverPeer:
    """On a GPU: a speed-up of forward plus backward over the best peer of each."""

    factor: float

    def __str__(self):
        return f"{self.factor:g}x peer"

    def met(self, result):
        return result.speedup >= self.factor and _keeps_up(result) if result.peers else None


@dataclass(frozen=True)
class OverBest(OverPeer):
    """On a GPU: the same speed-up, even if one direction is behind."""

    def met(self, result):
        return result.speedup >= self.factor if result.peers else None


@dataclass(frozen=True)
class OverOriginal:
    """On a GPU: a speed-up of forward plus backward over the one peer that the op replaces."""

    factor: float
    peer: str

    def __str__(self):
        return f"{self.factor:g}x {self.peer}"

    def met(self, result):
        if self.peer not in result.peers:
            return None
        return sum(result.peers[self.peer]) >= self.factor * sum(result.ours)


@dataclass(frozen=True)
class LevelWithPeer:
    """On a GPU: forward plus backward within 5% of the best peer, and a share of the roof."""

    share: float = 0

    def __str__(self):
        return "peer + 5%" + (f", {OfRoof(self.share)}" if self.share else "")

    def met(self, result):
        if min(result.share_of_roof) < self.share:
            return False
        return sum(result.ours) <= 1.05 * sum(result.best) if result.peers else None


@dataclass(frozen=True)
class NoCliff(OfRoof):
    """On a GPU: a share of the roof in each direction, whatever the peers do."""

    def met(self, result):
        return min(result.share_of_roof) >= self.share


@dataclass(frozen=True)
class OnCpu:
    """Speed-ups of forward plus backward over each peer that does not compile, and that does."""

    eager: float = 3
    compiled: float = 0.95

    def __str__(self):
        return f"{self.eager:g}x eager, {self.compiled:g}x compiled"

    def met(self, result):
        if not result.peers:
            return None
        return all(
            sum(times) / sum(result.ours)
            >= (self.compiled if name in ("compile", "jax") else self.eager)
            for name, times in result.peers.items()
        )
