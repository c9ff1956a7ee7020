"""MobileStyleGAN (Belousov, arXiv 2104.04767), read from its OpenVINO files."""

import hashlib
import math
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stimuli.generators.base import Affine, Generator, frozen, resized, to_uint8
from stimuli.generators.mobile_layers import SLOPE, Weights, band_order, coloured, convolved, haar, upsampled

BLOCKS = 7
BLOCK_ROWS = (*((2 * i + 1, 2 * i + 1, 2 * i + 2) for i in range(5)), (11, 12, 13), (14, 15, 16))
"""The rows of w+ that feed each block's up, conv1 and conv2."""
FLOAT32_BLOCKS = 4
"""Rounding in these blocks moves features, so they never run in bfloat16."""


def read_constants(xml: Path) -> list[tuple[str, Tensor]]:
    """The named float32 constants of an OpenVINO model, in file order."""
    values = np.fromfile(xml.with_suffix(".bin"), np.uint8)
    constants = []
    for layer in ElementTree.parse(xml).iterfind(".//layer[@type='Const']"):
        data = layer[0].attrib
        if data["element_type"] == "f32" and data["shape"]:
            shape = [int(length) for length in data["shape"].split(",")]
            array = np.frombuffer(values, "<f4", math.prod(shape), int(data["offset"]))
            constants.append((layer.attrib["name"], torch.tensor(array).view(shape)))
    return constants


class MobileStyleGAN(Generator):
    def __init__(self, folder: Path, name: str = "mobilestylegan") -> None:
        dense = [value for _, value in read_constants(folder / "MappingNetwork.xml") if value.shape[-1] == 512]
        constants = read_constants(folder / "SynthesisNetwork.xml")
        named = dict(constants)

        def affine(layer: str, row: int, resolution: int, colour: bool = False) -> Affine:
            weight, bias = named[f"{layer}.modulation.weight"], named[f"{layer}.modulation.bias"]
            return Affine(weight, bias[0], row, resolution, colour)

        affines = [affine("m.conv1.conv", 0, 4)]
        for block, rows in enumerate(BLOCK_ROWS):
            for part, row in zip(("up", "conv1.conv", "conv2.conv"), rows, strict=True):
                affines.append(affine(f"m.layers.{block}.{part}", row, 8 << block))
        affines.append(affine("m.layers.6.to_img.conv", 17, 1024, colour=True))
        digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.glob("*Network.bin"))))
        super().__init__(name, digest.hexdigest(), list(zip(dense[::2], dense[1::2], strict=True)), affines)

        convolutions = [f"m.layers.{block}.conv{n}" for block in range(BLOCKS) for n in (1, 2)]
        first, *pointwise = (value for key, value in constants if key.startswith("Mul_") and key.endswith("_copy"))
        kernels = [first / math.sqrt(512 * 9), *(kernel.flatten(1) for kernel in pointwise)]
        biases = [named[f"{layer}.bias"].flatten() for layer in ("m.conv1", *convolutions)]
        for last in range(0, 2 * BLOCKS, 2):  # the layers whose output an inverse Haar reads
            order = band_order(len(biases[last]))
            kernels[last], biases[last] = kernels[last][order], biases[last][order]
        depthwise = [named[f"{layer}.conv.weight_dw"][:, 0] for layer in convolutions]
        noises = [value[0, 0] for _, value in constants if value.ndim == 4 and value.shape[:2] == (1, 1)]
        noises = [noise for noise in noises if len(noise) >= 4]

        self.first = frozen([named["m.input.input"], kernels[0], biases[0], noises[0]])
        self.pointwise = frozen(
            torch.cat([kernel.T, torch.ones_like(bias)[None], bias[None]])
            for kernel, bias in zip(kernels[1:], biases[1:], strict=True)
        )
        self.depthwise = frozen(kernel / math.sqrt(9 * len(kernel)) for kernel in depthwise)
        self.noises = frozen(torch.stack([noise, torch.ones_like(noise)], 2) for noise in noises[1:])
        to_image = [named[f"m.layers.6.to_img.{part}"].view(12, -1)[band_order(12)] for part in ("conv.weight", "bias")]
        to_corners, corner_bias = (
            haar(part.view(2, 2, -1), torch.empty_like(part).view(2, 2, -1)) for part in to_image
        )
        self.last = frozen([to_corners.view(4, 3, -1) / 16, corner_bias.view(4, 3) / 2])

    def synthesize(self, styles: Tensor, size: int | None = None) -> Tensor:
        return self._image(styles, size, torch.float32)

    def render(self, styles: Tensor, size: int | None = None, bfloat16: bool = False) -> np.ndarray:
        with torch.inference_mode():
            return to_uint8(self._image(styles[None], size, torch.bfloat16 if bfloat16 else torch.float32)[0])

    def _image(self, styles: Tensor, size: int | None, dtype: torch.dtype) -> Tensor:
        first, *middle, last = self.split(styles.to(self.device))
        constant, kernel, bias, noise = self.first
        x = F.conv2d(constant * first[..., None, None], kernel, bias, padding=1)
        strips: Iterable[Tensor] = [F.leaky_relu(x + noise, SLOPE).permute(0, 2, 3, 1)]
        for block in range(BLOCKS):
            up, conv1, conv2 = middle[3 * block : 3 * block + 3]
            precision = torch.float32 if block < FLOAT32_BLOCKS else dtype
            # The Haar step is linear, so conv1's style can go before it.
            style = up[:, band_order(up.shape[1]).to(up.device)] * conv1.repeat(1, 4)
            strips = convolved(upsampled(strips, style.to(precision)), None, self._weights(2 * block, precision))
            strips = convolved(strips, conv2.to(precision), self._weights(2 * block + 1, precision))

        kernel, bias = self.last
        cell = 1 if size is not None and size <= 512 else 2
        if cell == 1:  # the last Haar step is folded into the kernel, so a 2×2 cell's mean needs only the mean kernel
            kernel, bias = kernel.mean(0, keepdim=True), bias.mean(0, keepdim=True)
        colour = partial(coloured, style=last.to(dtype), kernel=kernel.flatten(0, 1).to(dtype), bias=bias.flatten())
        cells = [part.unflatten(0, (cell, cell, 3)).permute(3, 4, 0, 5, 1, 2) for part in map(colour, strips)]
        image = torch.cat(cells, 1).reshape(-1, 512 * cell, 512 * cell, 3)
        return resized(image.permute(0, 3, 1, 2), size)

    def _weights(self, layer: int, dtype: torch.dtype) -> Weights:
        weights = self.depthwise[layer], self.pointwise[layer], self.noises[layer]
        return Weights(*(weight.to(dtype) for weight in weights))
