"""Two spirals. This file is the staff's: your answers are graded with their copy of it."""

import torch

EPOCHS = 30


def spirals(count, seed):
    """Return `count` points, shape (count, 2), and the spiral that each lies on: 0 or 1."""
    generator = torch.Generator().manual_seed(seed)
    labels = torch.randint(2, (count,), generator=generator)
    radius = 0.4 + 1.6 * torch.rand(count, generator=generator)
    angle = torch.pi * (radius + labels)
    points = radius[:, None] * torch.stack([angle.cos(), angle.sin()], dim=1)
    return points + 0.05 * torch.randn(count, 2, generator=generator), labels


def training_batches():
    """Return a list of 12 pairs (points, labels), each of 32 rows."""
    points, labels = spirals(384, seed=0)
    return list(zip(points.split(32), labels.split(32)))
