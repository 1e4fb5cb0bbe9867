"""The time of a training step of transformers' Deformable DETR, with and without `patch()`.

python -m bench.deformable_detr
"""

import torch
from transformers import DeformableDetrConfig, DeformableDetrForObjectDetection, ResNetConfig

from bench import training

_OBJECTS = 8  # In each image; COCO has about 7.


def random_model(backbone=None, **sizes):
    """By default the published one, on a ResNet-50."""
    resnet = ResNetConfig(out_features=["stage2", "stage3", "stage4"], **backbone or {})
    model = DeformableDetrForObjectDetection(DeformableDetrConfig(backbone_config=resnet, **sizes))
    # Untrained, it samples exactly at the pixels, where rounding would decide the gradients.
    for name, parameter in model.named_parameters():
        if name.endswith("sampling_offsets.weight"):
            torch.nn.init.normal_(parameter, std=parameter.shape[1] ** -0.5)
    return model


def random_batch(count, height, width, device, dtype=torch.float32):
    """The model's arguments: images of noise, and boxes as their centres and sizes."""
    placement = {"device": device, "dtype": dtype}
    classes = torch.ones(_OBJECTS, dtype=torch.int64, device=device)
    boxes = 0.2 + 0.4 * torch.rand(count, _OBJECTS, 4, **placement)
    return {
        "pixel_values": torch.rand(count, 3, height, width, **placement),
        "labels": [{"class_labels": classes, "boxes": each} for each in boxes],
    }


def main():
    arguments = training.detector_parser(__doc__).parse_args()
    torch.manual_seed(0)
    model = random_model().to(arguments.device)
    batch = random_batch(arguments.images, *arguments.size, arguments.device)
    training.compare("attention", "transformers", model, lambda: model(**batch).loss, arguments)


if __name__ == "__main__":
    main()
