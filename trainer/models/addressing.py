"""How a head finds its slots (Graves et al. 2014, section 3.3). All heads are addressed in one operation.

Shapes: memory (members, slots, width, batch); weightings (members, heads, slots, batch); a head's key
(members, heads, width, batch), its shifts (members, heads, 2·range + 1, batch), its scalars (members, heads, 1, batch).
"""

import torch
from torch import Tensor

_EPSILON = 1e-6  # keeps an empty slot or a zero key from giving NaN, in values and in gradients


def by_content(memory: Tensor, key: Tensor, strength: Tensor) -> Tensor:
    """softmax(β · cosine(key, slot))"""
    key = key * (strength * torch.rsqrt((key * key).sum(2, keepdim=True) + _EPSILON))
    lengths = torch.rsqrt((memory * memory).sum(2) + _EPSILON)
    return torch.softmax((memory.unsqueeze(1) * key.unsqueeze(2)).sum(3) * lengths.unsqueeze(1), 2)


def interpolate(previous: Tensor, content: Tensor, gate: Tensor) -> Tensor:
    """g · content + (1 − g) · previous"""
    return torch.addcmul(previous, gate, content - previous)


def shift_sources(slots: int, shift_range: int) -> Tensor:
    """(shifts × slots): the slot from which each shift, most backward first, takes each slot's weight."""
    return ((torch.arange(slots) - torch.arange(-shift_range, shift_range + 1)[:, None]) % slots).flatten()


def shift(weightings: Tensor, shifts: Tensor, sources: Tensor) -> Tensor:
    """Circular convolution with the distribution over shifts."""
    moved: Tensor = weightings.index_select(2, sources).unflatten(2, (shifts.shape[2], -1))
    return (moved * shifts.unsqueeze(3)).sum(2)


def sharpen(weightings: Tensor, power: Tensor) -> Tensor:
    """wᵞ / Σ wᵞ"""
    return torch.softmax(power * torch.log(weightings + _EPSILON), 2)
