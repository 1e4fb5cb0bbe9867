"""The time of a training step of torchvision's Mask R-CNN, with and without `patch()`.

python -m bench.mask_rcnn
"""

import argparse
import contextlib
import statistics
import time

import torch
from torchvision.models.detection import maskrcnn_resnet50_fpn

import opgraft as og
from bench import clocks

_OBJECTS = 8  # In each image; COCO has about 7.


def random_batch(count, height, width, device, dtype=torch.float32):
    """Images of noise, and targets whose masks fill their boxes."""
    placement = {"device": device, "dtype": dtype}
    size = torch.tensor([width, height], **placement)
    rows, columns = torch.arange(height, device=device), torch.arange(width, device=device)
    targets = []
    for _ in range(count):
        corner = 0.5 * size * torch.rand(_OBJECTS, 2, **placement)
        extent = size * (0.05 + 0.45 * torch.rand(_OBJECTS, 2, **placement))
        boxes = torch.cat([corner, corner + extent], 1)
        left, top, right, bottom = boxes.T[..., None]
        down, across = (top <= rows) & (rows < bottom), (left <= columns) & (columns < right)
        masks = (down[:, :, None] & across[:, None, :]).to(torch.uint8)
        labels = torch.ones(_OBJECTS, dtype=torch.int64, device=device)
        targets.append({"boxes": boxes, "labels": labels, "masks": masks})
    return list(torch.rand(count, 3, height, width, **placement)), targets


def _step(model, optimizer, batch, device):
    """The seconds that one step takes, and its loss."""
    torch.manual_seed(1)  # So that both sides sample the same proposals.
    clocks.wait_for(device)
    start = time.perf_counter()
    optimizer.zero_grad()
    loss = sum(model(*batch).values())
    loss.backward()
    optimizer.step()
    clocks.wait_for(device)
    return time.perf_counter() - start, loss.item()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--images", type=int, default=2)
    parser.add_argument("--size", type=int, nargs=2, default=(800, 1216), metavar=("H", "W"))
    parser.add_argument("--regions", type=int, default=512, help="sampled from each image")
    parser.add_argument("--steps", type=int, default=20)
    arguments = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"

    torch.manual_seed(0)
    with torch.device(device):
        model = maskrcnn_resnet50_fpn(
            weights=None,
            weights_backbone=None,
            min_size=min(arguments.size),
            max_size=max(arguments.size),
            box_batch_size_per_image=arguments.regions,
        )
    # The weights stay as they are, so that every step has the same work to do.
    optimizer = torch.optim.SGD(model.parameters(), lr=0.0, momentum=0.9)
    batch = random_batch(arguments.images, *arguments.size, device)

    print(f"On {torch.cuda.get_device_name() if device == 'cuda' else 'the CPU'}:\n")
    print("| RoiAlign | median step, ms | best, ms | loss | our launches a step |")
    print("| --- | --- | --- | --- | --- |")
    sides = {"torchvision": contextlib.nullcontext, "opgraft": og.compat.patch}
    steps, launches = {name: [] for name in sides}, {}
    for _ in range(2):  # In turns, since a GPU's clock drifts as it warms.
        for name, side in sides.items():
            with side():
                _step(model, optimizer, batch, device)  # It may compile.
                before = og.stats()["launches"]
                count = max(arguments.steps // 2, 1)
                steps[name] += [_step(model, optimizer, batch, device) for _ in range(count)]
                launches[name] = (og.stats()["launches"] - before) // count
    for name, taken in steps.items():
        seconds, losses = zip(*taken, strict=True)
        times = f"{1e3 * statistics.median(seconds):.1f} | {1e3 * min(seconds):.1f}"
        print(f"| {name} | {times} | {losses[-1]:.4f} | {launches[name]} |")


if __name__ == "__main__":
    main()
