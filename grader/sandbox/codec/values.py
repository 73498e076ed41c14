"""Plain data out of the sandbox: `Packer` runs beside student code, `unpack` in the judge.

A value is a MessagePack scalar, or a list whose first item says what it is.
"""

import sys
from collections.abc import Callable, Mapping
from math import prod
from typing import Any

import msgpack
import numpy as np
import torch

from grader.sandbox.codec import tensors
from grader.sandbox.protocol import Limit, as_text

_NODE = 32  # bytes charged for each value, so that many tiny ones reach the limit too
_ARRAY_KINDS = "biufcSU"
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "size": torch.Size}


class Exceeded(BaseException):
    """A limit was reached. It is no Exception, so that an answer's `except` lets it pass."""

    def __init__(self, limit: Limit) -> None:
        self.limit = limit


class Opaque:
    """Stands for an object that is not plain data, and so stays in the sandbox."""

    __slots__ = ("_grader_kind",)
    _grader_kind: str

    def __repr__(self) -> str:
        return f"<{self._grader_kind} object>"


def type_name(value: object) -> str:
    """Return the name of a value's class, or of the class of the object that it stands for."""
    return value._grader_kind if isinstance(value, Opaque) else type(value).__name__


class _Budget:
    def __init__(self, size: int) -> None:
        self._left = size

    def spend(self, size: int) -> None:
        self._left -= size + _NODE
        if self._left < 0:
            raise Exceeded("size")


class Packer(_Budget):
    """`keep` holds on to an object that cannot cross, and returns the key of its handle."""

    def __init__(self, size: int, items: int, keep: Callable[[object], int] = id) -> None:
        super().__init__(size)
        self._items, self._keep = items, keep

    def pack(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            self.spend(tensors.footprint(value))
            return ["tensor", *tensors.flatten(value)]
        if isinstance(value, np.ndarray | np.generic):
            return self._array(value)
        self.spend(len(value) if isinstance(value, str | bytes) else 0)
        if value is None or value is True or value is False:
            return value
        if isinstance(value, float):
            return float(value)
        if isinstance(value, int):
            self.spend(value.bit_length() // 4)
            return int(value) if value.bit_length() < 64 else ["int", hex(value)]
        if isinstance(value, str):
            return value.encode(errors="replace").decode()
        if isinstance(value, bytes):
            return bytes(value)
        if isinstance(value, torch.Size):
            return ["size", *value]
        if isinstance(value, list | tuple):
            return ["list" if isinstance(value, list) else "tuple", *map(self.pack, value)]
        if isinstance(value, set | frozenset):
            return ["set", *map(self.pack, value)]
        if isinstance(value, Mapping):
            return ["dict", *map(self.pack, value.items())]
        if isinstance(value, complex):
            return ["complex", value.real, value.imag]
        if isinstance(value, torch.dtype | torch.device):
            return [type(value).__name__, str(value)]
        return self._drain(value)

    def _array(self, value: Any) -> Any:
        if value.dtype.kind not in _ARRAY_KINDS:
            return ["opaque", self._keep(value), f"numpy {value.dtype.name} array"]
        self.spend(value.nbytes)
        kind = "array" if isinstance(value, np.ndarray) else "scalar"
        return [kind, value.dtype.str, value.shape, np.asarray(value).tobytes()]

    def _drain(self, value: Any) -> Any:
        kind = type(value)
        iterable = hasattr(kind, "__iter__") or hasattr(kind, "__getitem__")
        if not iterable or isinstance(value, torch.nn.Module):
            return ["opaque", self._keep(value), as_text(kind.__name__)]
        packed = ["list"]
        for item in value:
            if len(packed) > self._items:
                raise Exceeded("items")
            packed.append(self.pack(item))
        return packed


def unpack(data: bytes, size: int, handle: Callable[[int, str], object]) -> Any:
    """Raises ValueError for anything that a Packer with this size could not have written."""
    parsing = _Budget(4 * size)

    def charge(items: list[Any]) -> list[Any]:
        parsing.spend(4 * len(items))
        return items

    try:
        # msgspec has no way to stop a few megabytes from growing into gigabytes of lists.
        packed = msgpack.unpackb(
            data,
            list_hook=charge,
            max_array_len=size // _NODE + 64,
            max_map_len=0,
            max_ext_len=0,
            object_hook=charge,
        )
        return _unpack(packed, _Budget(size), handle)
    except (Exception, Exceeded) as error:
        raise ValueError("malformed value") from error


def _unpack(packed: Any, budget: _Budget, handle: Callable[[int, str], object]) -> Any:
    budget.spend(0)
    match packed:
        case None | bool() | int() | float() | str() | bytes():
            return packed
        case ["tensor", str(dtype), list(shape), strides, bytes(data), str(device), *rest]:
            budget.spend(tensors.checked_footprint(dtype, shape, strides, device) - _NODE)
            return tensors.build(dtype, shape, strides, data, device, *rest)
        case ["list" | "tuple" | "set" | "size" as kind, *items]:
            spare = _Budget(sys.maxsize) if kind == "size" else budget
            return _SEQUENCES[kind]([_unpack(item, spare, handle) for item in items])
        case ["dict", *pairs]:
            return dict(_unpack(pair, budget, handle) for pair in pairs)
        case ["array" | "scalar" as kind, str(dtype), list(shape), bytes(data)]:
            if dtype[1] not in _ARRAY_KINDS or not dtype[2:].isdigit():
                raise ValueError(dtype)
            if prod(max(1, side) for side in shape[:64]) > tensors.MAX_ELEMENTS:
                raise ValueError(shape)
            array = np.frombuffer(data, dtype).reshape(shape).copy()
            return array if kind == "array" else array[()]
        case ["int", str(digits)]:
            return int(digits, 16)
        case ["complex", float(real), float(imaginary)]:
            return complex(real, imaginary)
        case ["dtype", str(name)]:
            return tensors.DTYPES[name]
        case ["device", str(name)]:
            return torch.device(name)
        case ["opaque", int(key), str(kind)]:
            return handle(key, kind[:80])
    raise ValueError("unknown kind of value")
