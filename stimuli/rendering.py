"""Rendering many images, and turning them into files."""

import io
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from collections.abc import Generator as Iterate
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

import numpy as np
import torch
from PIL import Image

from stimuli.generators.base import Generator
from stimuli.progress import Progress, silent, track
from stimuli.sets.folder import ImageFormat

T = TypeVar("T")
R = TypeVar("R")
LANES = 2


def has_fast_bfloat16(generator: Generator) -> bool:
    """bfloat16 pays only on a processor that has instructions for it."""
    return generator.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def in_lanes(work: Callable[[T], R], items: Iterable[T]) -> Iterate[R, None, None]:
    """`map`, in order, two items at a time with half of the cores each: small operations share cores badly."""
    cores = torch.get_num_threads()
    started: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(LANES, initializer=torch.set_num_threads, initargs=(max(cores // LANES, 1),))
    try:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > 2 * LANES:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def map_in_lanes(work: Callable[[T], R], items: Sequence[T], stage: str = "", progress: Progress = silent) -> list[R]:
    """All the results of `in_lanes`, with a report after each."""
    with closing(in_lanes(work, items)) as results:
        return [next(results) for _ in track(items, stage, progress)]


def encode(image: np.ndarray, image_format: ImageFormat) -> bytes:
    """PNG, or a JPEG of quality 95 with colour at full resolution."""
    file = io.BytesIO()
    if image_format == "png":
        Image.fromarray(image).save(file, "PNG", compress_level=1)
    else:
        Image.fromarray(image).save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()
