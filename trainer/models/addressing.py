"""How a head finds its slots (Graves et al. 2014, section 3.3). All heads are addressed in one operation.

Shapes: memory (members, slots, width, batch); weightings (members, heads, slots, batch); a head's key
(members, heads, width, batch), its shifts (members, heads, 2·range + 1, batch), its scalars (members, heads, 1, batch).
"""

import torch
from torch import Tensor

# Keeps an empty slot or a zero key from giving NaN, in values and in gradients. A float would be converted each tick.
_EPSILON = torch.tensor(1e-6)


def by_content(memory: Tensor, key: Tensor, strength: Tensor) -> Tensor:
    """softmax(β · cosine(key, slot))"""
    memory, key = memory.unsqueeze(1), key.unsqueeze(2)
    squares = ((memory * memory).sum(3) + _EPSILON) * ((key * key).sum(3) + _EPSILON)
    return torch.softmax((memory * key).sum(3) * strength * squares.rsqrt(), 2)


def interpolate(previous: Tensor, content: Tensor, gate: Tensor) -> Tensor:
    """g · content + (1 − g) · previous"""
    return previous + gate * (content - previous)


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
