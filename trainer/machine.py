"""Setting PyTorch up for many small operations."""

import ctypes

import torch

from firmware_bridge.errors import InputError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def prepare(device: str = "cpu") -> torch.device:
    torch.set_num_threads(1)  # The tensors are too small to share out.
    torch.set_flush_denormal(True)  # Sharpened weightings underflow, and denormal arithmetic is very slow.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        # By default glibc hands each update's activations back to the kernel, and faults them in again for the next.
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("PyTorch finds no CUDA device here; use --device cpu")
    return torch.device(device)
