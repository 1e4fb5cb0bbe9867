"""A Temporal Interlacing block in PyTorch learns to bring cameras that run out of step into step.

The block looks at a clip, chooses a real offset for each group of channels, and moves the group
along time by it. Nothing tells it the right offsets: all that it learns from is the gradient that
flows through `interlace` into them. It runs on the GPU if there is one.
"""

import argparse

import torch
from torch import nn

import opgraft as og

FRAMES, SIDE = 16, 12
CAMERAS, COLOURS = 4, 3  # Each camera is one group of channels.
MOST_LAG = 2.0


class TemporalInterlacing(nn.Module):
    """Takes and gives [batch, frames, channels, height, width]. The first group never moves."""

    def __init__(self, frames, channels, groups, reach, hidden=64):
        super().__init__()
        self.reach = reach
        self.offset_net = nn.Sequential(
            nn.Flatten(),
            nn.LayerNorm(frames * channels),
            nn.Linear(frames * channels, hidden),
            nn.GELU(),
            nn.Linear(hidden, groups - 1),
            nn.Tanh(),
        )

    def offsets(self, clips):
        moving = self.reach * self.offset_net(clips.mean(dim=(3, 4)))
        return nn.functional.pad(moving, (1, 0))

    def forward(self, clips):
        # The op is templates/ops/interlace.og. It sees the pixels of a frame as one axis.
        return og.ops.interlace(clips.flatten(3), self.offsets(clips)).view_as(clips)


def film(count, device):
    """Clips of a spark that flies, flares and fades, and how late each camera was in each clip."""

    def uniform(low, high, *shape):
        return torch.empty(count, *shape, device=device).uniform_(low, high)

    lag = nn.functional.pad(uniform(-MOST_LAG, MOST_LAG, CAMERAS - 1), (1, 0))
    brightest = FRAMES / 2 + uniform(-1.5, 1.5, 1, 1)
    age = torch.arange(FRAMES, device=device)[:, None] - lag[:, None] - brightest
    age = age[..., None, None, None]  # [clip, frame, camera, colour, y, x]

    pixels = torch.linspace(-1, 1, SIDE, device=device)
    x, y, speed_x, speed_y = uniform(-0.3, 0.3, 4, 1, 1, 1, 1, 1).unbind(1)
    dx = pixels - x - speed_x * age / 3
    dy = pixels[:, None] - y - speed_y * age / 3
    spark = torch.exp(-(age**2) / 8) * torch.exp(-8 * dx**2) * torch.exp(-8 * dy**2)
    return (uniform(0.5, 1, 1, 1, COLOURS, 1, 1) * spark).flatten(2, 3), lag


def disagreement(clips):
    """How far the other cameras are from the first."""
    cameras = clips.unflatten(2, (CAMERAS, COLOURS))
    return (cameras[:, :, 1:] - cameras[:, :, :1]).square().mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--batch", type=int, default=32)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    block = TemporalInterlacing(FRAMES, CAMERAS * COLOURS, CAMERAS, reach=2 * MOST_LAG).to(device)
    optimizer = torch.optim.Adam(block.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, arguments.steps)
    unseen, lag = film(64, device)

    print(f"Training on {device}. A camera that is late needs an offset of minus its lag.")
    for step in range(arguments.steps + 1):
        if step % max(arguments.steps // 10, 1) == 0:
            error = (block.offsets(unseen) + lag)[:, 1:].abs().mean()
            print(f"step {step:5}  on unseen clips the offsets are off by {error:.3f} frames")
        clips, _ = film(arguments.batch, device)
        optimizer.zero_grad()
        disagreement(block(clips)).backward()
        optimizer.step()
        schedule.step()

    for lags, offsets in zip(lag[:3].tolist(), block.offsets(unseen[:3]).tolist(), strict=True):
        print("lags", *(f"{t:5.2f}" for t in lags), "  offsets", *(f"{t:5.2f}" for t in offsets))


if __name__ == "__main__":
    main()
