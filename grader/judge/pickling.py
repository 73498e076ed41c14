"""A call, packed for the sandbox. Pickles travel only in that direction."""

import io
import pickle
from functools import lru_cache
from types import FunctionType
from typing import Any

import cloudpickle
import torch

from grader.errors import GraderFault
from grader.feedback.show import note_origin, show_call
from grader.program.statements import nested
from grader.sandbox.codec import tensors


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if type(value) is torch.Tensor:
            return tensors.build, tensors.flatten(value)
        if type(value) is torch.nn.Parameter:
            return torch.nn.Parameter, (value.data, value.requires_grad)
        if isinstance(value, FunctionType) and "@pytest_ar" in value.__globals__:
            note_origin(value)
            for code in nested(value.__code__):
                if "@pytest_ar" in code.co_names:
                    raise GraderFault(
                        f"{code.co_filename}:{code.co_firstlineno}: {code.co_name} runs in the "
                        "sandbox, where an assert proves nothing. Return what the probe "
                        "observes, and assert on that in the test."
                    )
        return super().reducer_override(value)


def pack_call(target: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump((target, args, kwargs))
    return file.getvalue()


@lru_cache(maxsize=256)
def describe_call(payload: bytes) -> str:
    """The call as it was sent, whatever the test has done to its arguments since."""
    return show_call(*pickle.loads(payload))
