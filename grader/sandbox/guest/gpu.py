"""Looks after a process's CUDA context."""

import torch


def start() -> None:
    """Create the context and cuBLAS, which takes seconds that are not the student's."""
    one = torch.ones(1, 1, device="cuda")
    (one @ one).item()


def is_spoiled() -> bool:
    """Return whether a kernel has failed, as at a device-side assert. Every later call would."""
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False


def is_crowded() -> bool:
    """Return whether other programs hold more of the GPU's memory than this sandbox could get."""
    free, total = torch.cuda.mem_get_info()
    return 2 * (free + torch.cuda.memory_reserved()) < total
