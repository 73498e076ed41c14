"""What the runner uses of torch's internals."""

import torch


def has_modes() -> bool:
    """Return whether a mode, such as a default device, is on. Asking for the device is slow."""
    return bool(torch._C._len_torch_function_stack())
