"""Finds what is hidden in a medium from the waves that cross it, on the GPU if there is one.

Sources around a square send pulses, and receivers around it listen. One op runs all 500 time steps
of the wave equation, and its gradient tells how the wave speed in each cell should change to
explain what was heard. Seismologists call this full-waveform inversion, and usually write the
adjoint equation by hand. It saves a picture, for which it needs matplotlib.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import torch

import opgraft as og

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
TIME_STEPS = 500

listen = og.op("""
# What each receiver hears of each source. Speeds are in cells per step, and must be below 0.7.
op listen(speed[H, W], damping[H, W], pulse[T], source[S, 2]: int, receiver[R, 2]: int)
    -> heard[S, T, R] {
  for s < S {
    var u[i < H, j < W] = 0.0
    var rate[i < H, j < W] = 0.0
    scan t < T {
      rate[i, j] = (1 - damping[i, j]) * rate[i, j] + speed[i, j] ** 2 * laplacian(u, i, j) +
        (pulse[t] if i == source[s, 0] and j == source[s, 1] else 0)
      u[i, j] = u[i, j] + rate[i, j]
      for r < R { heard[s, t, r] = u[receiver[r, 0], receiver[r, 1]] }
    }
  }
}

fn laplacian(u[H, W], i, j) =
  (u[i - 1, j] ?? 0) + (u[i + 1, j] ?? 0) + (u[i, j - 1] ?? 0) + (u[i, j + 1] ?? 0) - 4 * u[i, j]
""")


class Survey:
    """The unit square, as a grid of cells. A wave at speed 1 would cross it 1.5 times."""

    def __init__(self, cells, sources):
        axis = (torch.arange(cells, device=DEVICE) + 0.5) / cells
        self.y, self.x = torch.meshgrid(axis, axis, indexing="ij")
        duration = 1.5
        self.cells_per_step = duration / TIME_STEPS * cells

        # The rim absorbs, or its echoes would drown the rest.
        outwards = torch.maximum((self.x - 0.5).abs(), (self.y - 0.5).abs())
        self.damping = 0.15 * ((outwards - 0.4) / 0.1).clamp(min=0) ** 2
        phase = (torch.pi * 4 * (torch.linspace(0, duration, TIME_STEPS, device=DEVICE) - 0.3)) ** 2
        self.pulse = (1 - 2 * phase) * torch.exp(-phase)  # Ricker's wavelet.
        self.source, self.receiver = ring(sources, cells), ring(32, cells)

    def record(self, speed):
        setting = self.damping, self.pulse, self.source, self.receiver
        return listen(self.cells_per_step * speed, *setting)

    def hidden_speed(self):
        def lump(x, y):
            return torch.exp(-((self.x - x) ** 2 + (self.y - y) ** 2) / 0.1**2)

        return 1 + 0.2 * lump(0.4, 0.42) - 0.15 * lump(0.62, 0.6)


def ring(count, cells):
    angle = 2 * torch.pi * torch.arange(count, device=DEVICE) / count
    return (cells * (0.5 + 0.38 * torch.stack([angle.sin(), angle.cos()], 1))).long()


def invert(survey, truth, steps):
    """It sees only the recordings. The truth is for the report."""
    heard = survey.record(truth)
    # Next to a source, a cell's speed would only change how loud that source is.
    unknown = torch.hypot(survey.x - 0.5, survey.y - 0.5) < 0.33
    change = torch.zeros_like(truth, requires_grad=True)
    optimizer = torch.optim.Adam([change], lr=0.02, betas=(0.7, 0.99), eps=1e-12)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for step in range(steps + 1):
        speed = 1 + unknown * change
        misfit = (survey.record(speed) - heard).square().sum() / heard.square().sum()
        optimizer.zero_grad()
        misfit.backward()
        optimizer.step()
        schedule.step()
        if step % max(steps // 10, 1) == 0 or step == steps:
            error = (speed - truth).norm() / (1 - truth).norm()
            print(f"step {step:4}  misfit {misfit.item():.2e}  off by {error.item():.3f}")
    return speed.detach()


def draw(survey, speeds, path):
    figure, panels = plt.subplots(1, len(speeds), figsize=(8, 3.6), layout="constrained")
    for panel, (title, speed) in zip(panels, speeds.items(), strict=True):
        image = panel.imshow(speed.cpu(), cmap="RdBu_r", vmin=0.8, vmax=1.2)
        panel.plot(*survey.receiver.cpu().T.flip(0), "k.", markersize=3)
        panel.plot(*survey.source.cpu().T.flip(0), "k*", markersize=9)
        panel.set(title=title, xticks=[], yticks=[])
    figure.colorbar(image, label="wave speed")
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=64, help="along a side, at most 180")
    parser.add_argument("--sources", type=int, default=6)
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--output", type=Path, default=Path(), help="the folder for the picture")
    arguments = parser.parse_args()
    if arguments.cells > 180:
        parser.error("with more than 180 cells, the time step is too long to be stable")
    arguments.output.mkdir(parents=True, exist_ok=True)
    path = arguments.output / "wave_speed.png"

    print(f"Recovering a wave speed through {TIME_STEPS} time steps on {DEVICE}")
    survey = Survey(arguments.cells, arguments.sources)
    truth = survey.hidden_speed()
    draw(survey, {"hidden": truth, "recovered": invert(survey, truth, arguments.steps)}, path)
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
