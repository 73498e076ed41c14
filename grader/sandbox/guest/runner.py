"""The inside of a sandbox: loads one submission, then answers calls until it is killed."""

import builtins
import pickle
import random
import sys
import traceback
import warnings
from bdb import BdbQuit
from functools import partial
from types import ModuleType
from typing import Any

import msgspec
import numpy as np
import torch

from grader.errors import did_you_mean
from grader.sandbox import torch_private
from grader.sandbox.channel import Channel
from grader.sandbox.codec.values import Exceeded, Packer
from grader.sandbox.guest import gpu, inputs, objects, simulation, streams
from grader.sandbox.guest.loader import Loader
from grader.sandbox.guest.rules import Rules
from grader.sandbox.loading import Load
from grader.sandbox.protocol import (
    Call,
    Changed,
    GpuBusy,
    Outcome,
    Raised,
    Reply,
    Returned,
    Setup,
    Stopped,
    as_text,
)

_OUT_OF_MEMORY = ("can't allocate memory", "not enough memory", "bad_alloc", "Cannot allocate")
_encode = msgspec.msgpack.Encoder().encode
_decode_call = msgspec.msgpack.Decoder(Call).decode
_decode_load = msgspec.msgpack.Decoder(Load).decode


def seed_all(seed: int) -> None:
    # torch.manual_seed takes 500 times as long, most of it for devices that are not in use.
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)
    np.random.seed(seed)
    random.seed(seed)


def serve(channel: Channel, setup: Setup, rules: Rules, device: str) -> None:
    runner = _Runner(channel, setup, rules, device)
    while True:
        channel.send(runner.answer(_decode_call(channel.receive())))


class _Runner:
    def __init__(self, channel: Channel, setup: Setup, rules: Rules, device: str) -> None:
        self._limits = setup.settings.limits
        self._rules = rules
        self._on_cuda = device == "cuda"
        self._output = streams.take_over(setup.debug)
        self._simulation = simulation.Simulation() if device == simulation.DEVICE else None
        if self._simulation:
            self._simulation.__enter__()
        seed_all(0)
        self._loader = Loader(_decode_load(channel.receive()), setup, rules, channel.send)
        loaded = self._loader.load()
        objects.find_names_with(self._loader.find)
        self._output.take()
        self._grad, self._dtype = torch.is_grad_enabled(), torch.get_default_dtype()
        own_device = torch_private.has_modes() and not self._simulation
        self._device = torch.get_default_device() if own_device else None
        channel.send(loaded)

    def answer(self, call: Call) -> Reply:
        if call.seed is not None:
            self._reset(call.seed)
        self._rules.enforce(call.exercise)
        inputs.forget()
        place = None
        try:
            objects.release(call.released)
            outcome = self._run(*pickle.loads(call.payload))
        except BaseException as error:
            place = self._loader.place_of(error)
            outcome = _classify(error)
        spoiled = self._on_cuda and gpu.is_spoiled()
        return Reply(call.ticket, outcome, self._output.take(), place, self._rules.hit(), spoiled)

    def _reset(self, seed: int) -> None:
        """Undo what an earlier case left behind."""
        if self._simulation:
            self._simulation.operations = 0
        elif self._device or torch_private.has_modes():
            torch.set_default_device(self._device)
        if torch.is_grad_enabled() is not self._grad:
            torch.set_grad_enabled(self._grad)
        if torch.get_default_dtype() is not self._dtype:
            torch.set_default_dtype(self._dtype)
        warnings.simplefilter("default", UserWarning, append=True)  # each case warns afresh
        seed_all(seed)

    def _run(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Outcome:
        args = tuple(map(self._rules.unguarded, args))
        kwargs = {key: self._rules.unguarded(value) for key, value in kwargs.items()}
        if isinstance(target, str | objects.Operation):  # only a probe may change its arguments
            for number, argument in enumerate([*args, *kwargs.values()], 1):
                inputs.unchanged(argument, f"Argument {number}")
        match target:
            case str():
                function = self._loader.find(target)
            case objects.Operation():
                function = partial(target.function, target.subject)
            case _:
                function = partial(target, self._loader.module)
        packer = Packer(self._limits.result_mb * 2**20, self._limits.items, objects.keep)
        packed = packer.pack(function(*args, **kwargs))
        if name := inputs.first_changed():
            return Changed(as_text(name))
        bare = packed is None and isinstance(target, str) and self._loader.never_returns(target)
        return Returned(msgspec.Raw(_encode(packed)), bare)


def is_out_of_memory(error: BaseException, message: str) -> bool:
    return isinstance(error, MemoryError) or any(sign in message for sign in _OUT_OF_MEMORY)


def _nearest_in_module(error: AttributeError) -> str:
    """Python suggests nothing in a module with as many names as torch."""
    if not (error.name and isinstance(error.obj, ModuleType)):
        return ""
    guess = did_you_mean(error.name[:100], vars(error.obj))
    return guess and f". {as_text(guess)}"


def _classify(error: BaseException) -> Outcome:
    if isinstance(error, Exceeded):
        return Stopped(error.limit)
    if isinstance(error, SystemExit):
        return Stopped("exit")
    if isinstance(error, BdbQuit):
        sys.breakpointhook = lambda *args, **kwargs: None
        return Stopped("quit")
    if isinstance(error, torch.OutOfMemoryError):
        return GpuBusy() if torch.cuda.is_initialized() and gpu.is_crowded() else Stopped("memory")
    message = as_text(str(error))
    if is_out_of_memory(error, message):
        return Stopped("memory")
    if isinstance(error, NameError | AttributeError | ImportError):  # with "Did you mean"
        message = as_text(traceback.format_exception_only(error)[0].partition(": ")[2].strip())
    if isinstance(error, AttributeError) and "Did you mean" not in message:
        message += _nearest_in_module(error)
    base = next(kind for kind in type(error).__mro__ if vars(builtins).get(kind.__name__) is kind)
    return Raised(as_text(type(error).__name__), base.__name__, message)
