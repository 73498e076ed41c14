"""The inside of a sandbox: loads one submission, then answers calls until it is killed."""

import builtins
import dis
import io
import pickle
import random
import sys
import warnings
from bdb import BdbQuit
from typing import Any

import msgspec
import numpy as np
import torch

from grader.sandbox.channel import Channel
from grader.sandbox.codec.values import Exceeded, Packer
from grader.sandbox.guest import debugging, inputs, simulation
from grader.sandbox.guest.loader import Loader
from grader.sandbox.guest.rules import Rules
from grader.sandbox.loading import Load
from grader.sandbox.protocol import (
    TEXT_LIMIT,
    Call,
    Changed,
    Outcome,
    Raised,
    Reply,
    Returned,
    Setup,
    Stopped,
    as_text,
)

MAX_WRITES = 400_000
MAX_PRINTED = 20 * 2**20
_OUT_OF_MEMORY = ("can't allocate memory", "not enough memory", "bad_alloc", "Cannot allocate")
_encode = msgspec.msgpack.Encoder().encode
_modes = torch._C._len_torch_function_stack  # a default device is a mode; asking for it is slow
_decode_call = msgspec.msgpack.Decoder(Call).decode


def seed_all(seed: int) -> None:
    # torch.manual_seed takes 500 times as long, most of it for devices that are not in use.
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)
    np.random.seed(seed)
    random.seed(seed)


class _Output(io.TextIOBase):
    """Keeps the start of what one call prints, and stops a call that never stops printing."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._kept: list[str] = []
        self._size = self._writes = 0

    def write(self, text: str) -> int:
        if self._size < TEXT_LIMIT:
            self._kept.append(text[:TEXT_LIMIT])
        self._size += len(text)
        self._writes += 1
        if self._size > MAX_PRINTED or self._writes > MAX_WRITES:
            raise Exceeded("output")
        return len(text)

    def take(self) -> str:
        if not self._writes:
            return ""
        kept, self._kept, self._size, self._writes = self._kept, [], 0, 0
        return as_text("".join(map(str, kept)))


class _Input(io.TextIOBase):
    def read(self, size: int | None = -1) -> Any:
        raise Exceeded("input")

    readline = read


class Runner:
    def __init__(self, channel: Channel, setup: Setup, rules: Rules, device: str) -> None:
        self._channel = channel
        self._limits = setup.settings.limits
        self._rules = rules
        self._output = _Output()
        if not setup.debug:
            sys.stdin, sys.stdout, sys.stderr = _Input(), self._output, self._output
            sys.breakpointhook = debugging.pass_over
        self._simulation = simulation.Simulation() if device == simulation.DEVICE else None
        if self._simulation:
            self._simulation.__enter__()
        seed_all(0)
        request = msgspec.msgpack.decode(channel.receive(), type=Load)
        self._loader = Loader(request, setup, rules, channel.send)
        loaded = self._loader.load()
        self._output.take()
        self._grad, self._dtype = torch.is_grad_enabled(), torch.get_default_dtype()
        self._device = torch.get_default_device() if _modes() and not self._simulation else None
        channel.send(loaded)

    def serve(self) -> None:
        while True:
            call = _decode_call(self._channel.receive())
            if call.seed is not None:
                self._reset(call.seed)
            self._rules.enforce(call.exercise)
            inputs.forget()
            place = None
            try:
                outcome = self._run(*pickle.loads(call.payload))
            except BaseException as error:
                place = self._loader.place_of(error)
                outcome = self._classify(error)
            hit = self._rules.hit()
            self._channel.send(
                Reply(call.ticket, _encode(outcome), self._output.take(), place, hit)
            )

    def _reset(self, seed: int) -> None:
        if self._simulation:
            self._simulation.operations = 0
        elif self._device or _modes():
            torch.set_default_device(self._device)
        torch._C._set_grad_enabled(self._grad)
        if torch.get_default_dtype() is not self._dtype:
            torch.set_default_dtype(self._dtype)
        warnings.simplefilter("default", UserWarning, append=True)  # each case warns afresh
        seed_all(seed)

    def _run(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Outcome:
        pack = Packer(self._limits.result_mb * 2**20, self._limits.items).pack
        args = tuple(map(self._rules.unguarded, args))
        if not isinstance(target, str):
            packed = pack(target(self._loader.module, *args, **kwargs))
        else:
            for number, argument in enumerate([*args, *kwargs.values()], 1):
                inputs.unchanged(argument, f"Argument {number}")
            packed = pack(self._loader.find(target)(*args, **kwargs))
        if name := inputs.first_changed():
            return Changed(name)
        bare = packed is None and isinstance(target, str) and self._loader.never_returns(target)
        return Returned(msgspec.Raw(_encode(packed)), bare)

    def _classify(self, error: BaseException) -> Outcome:
        if isinstance(error, Exceeded):
            return Stopped(error.limit)
        if isinstance(error, SystemExit):
            return Stopped("exit")
        if isinstance(error, BdbQuit):
            sys.breakpointhook = lambda *args, **kwargs: None
            return Stopped("quit")
        message = as_text(str(error))
        if isinstance(error, MemoryError) or any(sign in message for sign in _OUT_OF_MEMORY):
            return Stopped("memory")
        if isinstance(error, NotImplementedError) and self._raised_by_student(error):
            return Stopped("stub")
        base = next(
            kind for kind in type(error).__mro__ if vars(builtins).get(kind.__name__) is kind
        )
        return Raised(as_text(type(error).__name__), base.__name__, message)

    def _raised_by_student(self, error: BaseException) -> bool:
        """torch raises NotImplementedError too, for a dtype that a kernel lacks."""
        last = error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        if last is None or last.tb_frame.f_code.co_filename not in self._rules.files:
            return False
        return last.tb_frame.f_code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]
