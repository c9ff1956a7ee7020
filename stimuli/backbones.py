"""Pretrained image networks whose features the small heads read. Both are differentiable and frozen."""

import threading
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stimuli.products import FrozenLinear
from stimuli.store import model_folder

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


_loading = threading.Lock()  # transformers' lazy imports fail when two threads start them at once


def load_backbone(name: str, device: torch.device) -> Any:
    with _loading, torch.inference_mode(False):  # weights loaded in inference mode could never pass a gradient
        return _load(name, device)


@cache
def _load(name: str, device: torch.device) -> Any:
    from transformers import AutoModel
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    model = AutoModel.from_pretrained(model_folder(name)).to(device).eval().requires_grad_(False)
    for path, layer in list(model.named_modules()):
        if isinstance(layer, nn.Linear):
            model.set_submodule(path, FrozenLinear(layer))
    return model


def prepared(images: Tensor, size: int) -> Tensor:
    """[batch, 3, H, W] in [−1, 1], resized and normalised as ImageNet models expect."""
    images = F.interpolate(images.clamp(-1, 1), size, mode="bilinear", antialias=True)
    return (images / 2 + 0.5 - images.new_tensor(MEAN)[:, None, None]) / images.new_tensor(STD)[:, None, None]


def dino_tokens(images: Tensor, size: int = 224, depths: tuple[int, ...] = (12,)) -> Tensor:
    """DINOv2-small's normalised tokens after each given number of blocks, side by side.

    The result is [batch, 1 + (size/14)², 384 · len(depths)]: the class token, then the patches row by row.
    """
    model = load_backbone("dinov2-small", images.device)
    x, taps = model.embeddings(prepared(images, size)), []
    for depth, block in enumerate(model.encoder.layer[: max(depths)], 1):
        x = block(x)
        if depth in depths:
            taps.append(F.layer_norm(x, x.shape[-1:]))
    return torch.cat(taps, -1)


def resnet_maps(images: Tensor, stages: int, size: int = 224) -> list[Tensor]:
    """The outputs of ResNet-50's first stages, each [batch, channels, height, width]."""
    model = load_backbone("resnet-50", images.device)
    maps = [model.embedder(prepared(images, size).contiguous(memory_format=torch.channels_last))]
    for stage in model.encoder.stages[:stages]:
        maps.append(stage(maps[-1]))
    return maps[1:]
