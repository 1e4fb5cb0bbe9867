"""Fits a hash grid to the signed distance from a flower's outline, on the GPU if there is one.

It is told only where the outline is, and which side is in. The distances come from the eikonal
loss, which wants the field's slope to be 1 everywhere. Training on a slope takes second derivatives
of `hash_grid`, and nobody wrote those. It saves a picture, for which it needs matplotlib.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import torch

import opgraft as og

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Field(torch.nn.Module):
    """A number for each point of the unit square."""

    def __init__(self, levels=6, features=2, width=32):
        super().__init__()
        layout = og.hash_grid_levels(2, levels=levels, base=6, growth=1.6, log2_size=11)
        for name, values in zip(("scale", "resolution", "start"), layout, strict=True):
            self.register_buffer(name, torch.tensor(values))
        self.table = torch.nn.Parameter(1e-4 * torch.randn(self.start[-1], features))
        self.head = torch.nn.Sequential(
            torch.nn.Linear(levels * features, width),
            torch.nn.Softplus(),
            torch.nn.Linear(width, 1),
        )

    def forward(self, points):
        features = og.ops.hash_grid(points, self.table, self.scale, self.resolution, self.start)
        # It starts as the distance from a circle. A flat field would crumple to get its slope.
        return (points - 0.5).norm(dim=1) - 0.1 + self.head(features)[:, 0]


def radius(angle):
    return 0.27 + 0.09 * torch.cos(5 * angle)


def outline(angle):
    return 0.5 + radius(angle)[:, None] * torch.stack([angle.cos(), angle.sin()], 1)


def side(points):
    """-1 inside, and 1 outside."""
    x, y = (points - 0.5).unbind(1)
    return torch.sign(torch.hypot(x, y) - radius(torch.atan2(y, x)))


def true_distance(points):
    """For the report alone."""
    samples = outline(torch.linspace(0, 2 * torch.pi, 2000, device=DEVICE))
    squared, *_ = og.ops.chamfer(points[None], samples[None])
    return side(points) * squared[0].sqrt()


def losses(field, batch):
    points = torch.rand(batch, 2, device=DEVICE, requires_grad=True)
    angles = 2 * torch.pi * torch.rand(batch, device=DEVICE)
    distance = field(points)
    (slope,) = torch.autograd.grad(distance.sum(), points, create_graph=True)
    return {
        "outline": field(outline(angles)).abs().mean(),
        # Of the many fields whose slope is 1, the distance is the one farthest from 0.
        "side": torch.exp(-side(points.detach()) * distance).mean(),
        "eikonal": (slope.norm(dim=1) - 1).square().mean(),
    }


def draw(axis, pictures, path):
    figure, panels = plt.subplots(
        1, len(pictures), figsize=(3 * len(pictures), 3.3), layout="tight"
    )
    for panel, (title, values) in zip(panels, pictures.items(), strict=True):
        image = values.view(len(axis), -1).cpu()
        bands = torch.linspace(-0.4, 0.4, 21)
        panel.contourf(axis, axis, image, bands, cmap="RdBu", extend="both")
        panel.contour(axis, axis, image, [0], colors="black")
        panel.set(title=title, aspect="equal", xticks=[], yticks=[])
    figure.savefig(path)


def fit(steps, batch, pixels):
    """Trains a field, and gives its values at `pixels` from time to time, and the true ones."""
    field, truth, pictures = Field().to(DEVICE), true_distance(pixels), {}
    optimizer = torch.optim.Adam(field.parameters(), lr=0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for step in range(steps + 1):
        terms = losses(field, batch)
        optimizer.zero_grad()
        (3 * terms["outline"] + 0.2 * terms["side"] + terms["eikonal"]).backward()
        optimizer.step()
        schedule.step()
        if step % max(steps // 10, 1) == 0 or step == steps:
            with torch.no_grad():
                pictures[f"step {step}"] = values = field(pixels)
            report = "  ".join(f"{name} {term.item():.4f}" for name, term in terms.items())
            print(f"step {step:5}  {report}  off by {(values - truth).abs().mean():.4f}")
    return pictures | {"the true distance": truth}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--batch", type=int, default=2048)
    parser.add_argument("--output", type=Path, default=Path(), help="the folder for the picture")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    path = arguments.output / "signed_distance.png"

    torch.manual_seed(0)
    print(f"Fitting a signed distance field on {DEVICE}")
    axis = torch.linspace(0, 1, 128)
    pixels = torch.cartesian_prod(axis, axis).flip(1).to(DEVICE)
    pictures = fit(arguments.steps, arguments.batch, pixels)
    titles = list(pictures)
    draw(axis, {title: pictures[title] for title in (titles[0], titles[1], *titles[-2:])}, path)
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
