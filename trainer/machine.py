"""Setting PyTorch up for many small operations."""

import torch

from firmware_bridge.errors import InputError


def prepare(device: str = "cpu") -> torch.device:
    torch.set_num_threads(1)  # The tensors are too small to share out.
    torch.set_flush_denormal(True)  # Sharpened weightings underflow, and denormal arithmetic is very slow.
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("PyTorch finds no CUDA device here; use --device cpu")
    return torch.device(device)
