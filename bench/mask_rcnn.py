"""The time of a training step of torchvision's Mask R-CNN, with and without `patch()`.

python -m bench.mask_rcnn
"""

import torch
from torchvision.models.detection import maskrcnn_resnet50_fpn

from bench import training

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


def main():
    parser = training.detector_parser(__doc__)
    parser.add_argument("--regions", type=int, default=512, help="sampled from each image")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    with torch.device(arguments.device):
        model = maskrcnn_resnet50_fpn(
            weights=None,
            weights_backbone=None,
            min_size=min(arguments.size),
            max_size=max(arguments.size),
            box_batch_size_per_image=arguments.regions,
        )
    batch = random_batch(arguments.images, *arguments.size, arguments.device)
    training.compare(
        "RoiAlign", "torchvision", model, lambda: sum(model(*batch).values()), arguments
    )


if __name__ == "__main__":
    main()
