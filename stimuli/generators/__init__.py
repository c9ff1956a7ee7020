"""Generators by name. Importing this module, and listing the names, needs no torch."""

import ctypes
import platform
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from stimuli.catalogue import DEFAULT_GENERATOR
from stimuli.errors import StimulusError
from stimuli.store import model_folder, model_names

if TYPE_CHECKING:
    from stimuli.generators.base import Generator


def generator_names() -> list[str]:
    """The default, NVIDIA's StyleGAN2, then those added with `deltaw models add`."""
    return model_names("generator")


def load_generator(name: str = DEFAULT_GENERATOR) -> "Generator":
    """A generator, fetched if need be, loaded once for each process, and on CUDA where there is one."""
    if name not in generator_names():
        raise StimulusError(f"There is no generator called {name!r}. There are: {', '.join(generator_names())}.")
    return _load(model_folder(name))


@cache
def _load(folder: Path) -> "Generator":
    import torch

    _keep_freed_memory()
    generator: Generator
    if folder.name == DEFAULT_GENERATOR:
        from stimuli.generators.mobile import MobileStyleGAN

        generator = MobileStyleGAN(folder)
    else:
        from stimuli.generators.checkpoints import read_checkpoint
        from stimuli.generators.stylegan2 import StyleGAN2

        (file,) = (*folder.glob("*.safetensors"), *folder.glob("*.pkl"))
        generator = StyleGAN2(folder.name, read_checkpoint(file))
    return generator.to("cuda" if torch.cuda.is_available() else "cpu").eval()


def _keep_freed_memory() -> None:
    """glibc gives freed memory back to the system, and faulting it in again takes a third of a gradient's time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        for option, size in ((trim_threshold, 2**30), (top_pad, 2**26), (mmap_threshold, 2**25)):
            ctypes.CDLL(None).mallopt(option, size)
