"""The default generator at 1024 px, beside OpenVINO on the same weights, in alternating rounds.

A ratio is the median of each round's own, since a shared machine's speed drifts. The first round only warms up.

python -m benchmarks.rendering [--accuracy]
"""

import argparse
from collections.abc import Callable

import numpy as np
import torch

from benchmarks.clock import seconds
from stimuli.generators import load_generator
from stimuli.generators.base import to_uint8
from stimuli.rendering import has_fast_bfloat16, in_lanes
from tests.support.openvino import compile_network

FACES, ROUNDS = 6, 25


def speed() -> None:
    generator = load_generator()
    wplus = generator.latents(range(500, 500 + FACES))
    styles, w = generator.styles(wplus), wplus[:, :1].cpu().numpy()
    runs: dict[str, Callable[[], object]] = {}
    for precision in ("f32", "bf16")[: 1 + has_fast_bfloat16(generator)]:
        network, half = compile_network("Synthesis", precision), precision == "bf16"
        runs[f"OpenVINO {precision}"] = lambda network=network: [
            to_uint8(torch.from_numpy(network(x)[0][0])) for x in w
        ]
        runs[f"deltaw {precision}"] = lambda half=half: list(
            in_lanes(lambda s: generator.render(s, None, half), styles)
        )
        runs[f"deltaw {precision}, one at a time"] = lambda half=half: [generator.render(s, None, half) for s in styles]
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(ROUNDS + 1):
        for name, run in runs.items():
            times[name].append(seconds(run) / FACES)
    for name, own in times.items():
        peers = [taken for key, taken in times.items() if key == "OpenVINO f32" or ("bf16" in name and "VINO" in key)]
        ratios = (np.min(peers, 0) / own)[1:]
        print(
            f"{name:30} {1000 * np.median(own[1:]):5.0f} ms an image, "
            f"{np.median(ratios):.2f}× (rounds from {ratios.min():.2f} to {ratios.max():.2f})"
        )


def accuracy() -> None:
    generator, network = load_generator(), compile_network("Synthesis")
    errors, decibels = [], []
    for wplus in generator.latents(range(20)):
        expected, styles = torch.from_numpy(network(wplus[:1].cpu().numpy())[0]), generator.styles(wplus[None])
        errors.append(float((generator.synthesize(styles).cpu() - expected).abs().max()))
        difference = generator.render(styles[0], bfloat16=True).astype(float) - to_uint8(expected[0])
        decibels.append(10 * np.log10(255**2 / np.mean(difference**2)))
    print(f"Worst of 20 seeds: float32 within {max(errors):.1e}, bfloat16 {min(decibels):.1f} dB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", action="store_true", help="compare the images, not the times")
    accuracy() if parser.parse_args().accuracy else speed()
