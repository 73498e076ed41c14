"""Does once, before any fork, what each judge and sandbox would do for the first time.

torch sets up an operator on its first use, and Python adapts a function during its first runs.
"""

import pickle

import msgspec
import torch

from grader.feedback.difference import matches
from grader.program.slicing import Program
from grader.sandbox.codec import tensors
from grader.sandbox.codec.values import Packer, unpack
from grader.sandbox.guest.observing import snapshot
from grader.submission import decode_module

_ROUNDS = 10
_SOURCE = b'''
import torch

def answer(x, dim=0):
    """A docstring."""
    for i in range(len(x)):
        if x[i].sum() > 0:
            x = torch.stack([row * 2 for row in x], dim=dim)
    return x
'''


def rehearse() -> None:
    # With a GPU, backward() starts threads, after which a fork could not use autograd.
    backward = not (torch.cuda.is_available() or torch.xpu.is_available())
    for _ in range(_ROUNDS):
        Program(decode_module("answer.py", _SOURCE), ["answer"]).needed(["answer"])
        for dtype in (torch.float32, torch.float64):
            x = torch.randn(2, 3, dtype=dtype).requires_grad_()
            y = torch.stack([x[0] ** 2, x.mean(0).sin(), (x.T @ x).sum(0) / 2, 1 - x[1].exp()])
            if backward:
                torch.autograd.grad(y, x, torch.ones_like(y), retain_graph=True)
                y.sum().backward()
            sent = pickle.loads(pickle.dumps(tensors.flatten(y.detach().clone())))
            snapshot(result := [tensors.build(*sent), 1.0])
            packed = msgspec.msgpack.encode(Packer(2**20, 10).pack(result))
            matches(unpack(packed, 2**20, lambda key, kind: kind), [y.detach() + 1e-9, 1.0])
