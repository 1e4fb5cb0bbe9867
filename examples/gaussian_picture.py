"""Paints a picture with 2-D Gaussians, by gradient descent, on the GPU if there is one.

The rasteriser is `blend_gaussians`, which is that of Gaussian splatting. PyTorch does the rest: it
makes each Gaussian's shape, and lists those that reach each tile. The result is saved beside the
original, and the progress as an animation. It needs Pillow.
"""

import argparse
import math
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw

import opgraft as og

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
TILE = 16
REACH = math.sqrt(2 * math.log(255))  # In standard deviations. Beyond it the op ignores a Gaussian.


def sunset():
    height = np.linspace(0, 1, 512)[:, None, None]
    sky = (1 - height) * [40, 50, 130] + height * [255, 140, 60]
    picture = Image.fromarray(sky.repeat(512, 1).astype(np.uint8))
    pen = ImageDraw.Draw(picture)
    pen.ellipse([280, 170, 420, 310], "#ffe9a0")
    pen.polygon([(0, 390), (0, 300), (110, 190), (220, 320), (290, 270), (420, 390)], "#3a2450")
    pen.rectangle([0, 390, 512, 512], "#17406b")
    pen.polygon([(330, 450), (450, 450), (430, 475), (350, 475)], "#c0392b")
    pen.polygon([(385, 440), (385, 330), (445, 440)], "white")
    return picture


class Gaussians(torch.nn.Module):
    """They start round, at random places, in the colour that the picture has there."""

    def __init__(self, count, picture):
        super().__init__()
        self.height, self.width, _ = picture.shape
        self.spacing = math.sqrt(self.height * self.width / count)
        x, y = torch.randint(self.width, [count]), torch.randint(self.height, [count])
        # Lengths are in units of the spacing, so that one learning rate suits any picture.
        self.place = torch.nn.Parameter((torch.stack([x, y], 1) + 0.5) / self.spacing)
        self.log_size = torch.nn.Parameter(torch.full([count, 2], -0.5))
        self.angle = torch.nn.Parameter(torch.pi * torch.rand(count))
        self.colour = torch.nn.Parameter(picture[y, x].logit(0.02))
        self.opacity = torch.nn.Parameter(torch.zeros(count))

    def forward(self):
        centre = self.spacing * self.place
        along, across = (self.spacing * self.log_size.exp()).square().unbind(1)
        cos, sin = self.angle.cos(), self.angle.sin()
        xx, yy = along * cos**2 + across * sin**2, along * sin**2 + across * cos**2
        xy = (along - across) * cos * sin
        conic = torch.stack([yy, -xy, xx], 1) / (along * across)[:, None]
        lists = self.tile_lists(centre, REACH * torch.stack([xx, yy], 1).sqrt())
        looks = self.colour.sigmoid(), self.opacity.sigmoid()
        view = {"height": self.height, "width": self.width, "tile": TILE}
        image, _ = og.ops.blend_gaussians(centre, conic, *looks, *lists, **view)
        return image

    @torch.no_grad()
    def tile_lists(self, centre, reach):
        """The Gaussians whose box meets each tile, the first in front, and the lists' offsets."""

        def meets(axis, pixels):
            middle = torch.arange(0, pixels, TILE, device=centre.device)[:, None] + TILE / 2
            return (centre[:, axis] - middle).abs() < reach[:, axis] + TILE / 2

        listed = (meets(1, self.height)[:, None] & meets(0, self.width)).flatten(0, 1)
        return listed.nonzero()[:, 1], torch.nn.functional.pad(listed.sum(1).cumsum(0), (1, 0))


def fit(picture, count, steps):
    """Gives the painting as it was from time to time, and at the end."""
    gaussians, target, frames = Gaussians(count, picture).to(DEVICE), picture.to(DEVICE), []
    optimizer = torch.optim.Adam(gaussians.parameters(), lr=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for step in range(steps + 1):
        painting = gaussians()
        loss = (painting - target).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % max(steps // 20, 1) == 0 or step == steps:
            print(f"step {step:5}  PSNR {-10 * loss.log10().item():.1f} dB")
            frames.append(painting.detach().cpu())
    return frames


def as_image(pixels):
    return Image.fromarray((255 * pixels).round().byte().numpy())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, nargs="?", help="a file; without one, a sunset")
    parser.add_argument("--size", type=int, default=192, help="the most pixels along a side")
    parser.add_argument("--gaussians", type=int, default=600)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--output", type=Path, default=Path(), help="the folder for the pictures")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    still, moving = (arguments.output / f"gaussian_picture.{kind}" for kind in ("png", "gif"))

    original = Image.open(arguments.picture).convert("RGB") if arguments.picture else sunset()
    original.thumbnail((arguments.size, arguments.size))
    picture = torch.from_numpy(np.array(original)) / 255

    torch.manual_seed(0)
    print(f"Painting {original.width} x {original.height} pixels on {DEVICE}")
    frames = fit(picture, arguments.gaussians, arguments.steps)
    as_image(torch.cat([picture, frames[-1]], 1)).save(still)
    first, *rest = map(as_image, frames)
    first.save(moving, save_all=True, append_images=rest, duration=150, loop=0)
    print(f"Wrote {still} and {moving}")


if __name__ == "__main__":
    main()
