"""A pretend GPU, for machines that have none.

Every tensor really is on the CPU, so the numbers are the real ones. Each storage carries the side
that it would be on, and an operation that CUDA is known to refuse raises WouldFailOnGpu. Whatever
is not known raises CannotTell, which never becomes a warning.
"""

import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

DEVICE = "simulated"
GPU = torch.device("cuda:0")
WARNING = "passes here, but would fail on a GPU:"
_ADVICE = "A new tensor starts on the CPU: create it with `device=x.device`"
WRONG_DEVICE = f"its result is on the wrong device. {_ADVICE}"
MAX_OPERATIONS = 3000  # in one case; a long loop shows its mistakes early
_CPU = torch.device("cpu")


def _names(text: str) -> set[str]:
    return {
        form.format(n)
        for n in text.split()
        for form in ("{}", "{}_", "__{}__", "__r{}__", "__i{}__")
    }


# These take a CPU scalar beside GPU tensors, and nothing larger.
_ELEMENTWISE = _names("add sub rsub mul div truediv pow eq ne lt le gt ge and or maximum minimum")
# These take no CPU tensor that has an axis.
_STRICT = _names("matmul mm mv bmm dot cat concat stack gather scatter masked_select linear")
# The result is where the first argument is, wherever the others are.
_FOLLOWING = _names("copy expand_as view_as reshape_as new_tensor new_zeros new_ones new_full")
_FACTORIES = _names("arange linspace eye zeros ones full empty rand randn randint randperm")
_CONVERTERS = _names("tensor as_tensor asarray")


class WouldFailOnGpu(RuntimeError):
    pass


class CannotTell(BaseException):
    pass


def _tensors(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _tensors(item)


def _storage(tensor: torch.Tensor) -> Any:
    try:
        return tensor.untyped_storage()
    except RuntimeError, NotImplementedError:
        raise CannotTell from None


def _on_gpu(tensor: torch.Tensor) -> bool:
    storage = _storage(tensor)
    if not hasattr(storage, "on_gpu") and storage.resizable():  # else it is NumPy's memory
        raise CannotTell
    return getattr(storage, "on_gpu", False)


def _put(result: Any, gpu: bool) -> Any:
    for tensor in _tensors(result):
        vars(_storage(tensor)).setdefault("on_gpu", gpu)
    return result


def _is_gpu(device: Any) -> bool:
    if isinstance(device, torch.Tensor):
        return _on_gpu(device)
    kind = "cuda" if isinstance(device, int) else torch.device(device).type
    if kind not in ("cpu", "cuda"):
        raise CannotTell
    return kind == "cuda"


class Simulation(TorchFunctionMode):
    def __init__(self) -> None:
        self.operations = 0

    def __enter__(self) -> Any:
        self._available = available = torch.cuda.is_available
        # torch's own code must not go looking for a driver.
        torch.cuda.is_available = lambda: (
            available() or not sys._getframe(1).f_globals.get("__name__", "").startswith("torch")
        )
        return super().__enter__()  # type: ignore[no-untyped-call]

    def __exit__(self, *exception: Any) -> None:
        torch.cuda.is_available = self._available
        super().__exit__(*exception)  # type: ignore[no-untyped-call]

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.operations += 1
        if self.operations > MAX_OPERATIONS:
            raise CannotTell
        kwargs = dict(kwargs or {})
        name = getattr(func, "__name__", "")
        if name == "__get__":
            return self._attribute(func, args[0])
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._move(name, args[0], list(args[1:]), kwargs)
        if name in ("numpy", "__array__") and _on_gpu(args[0]) and not kwargs.get("force"):
            raise WouldFailOnGpu("NumPy cannot read a tensor on the GPU. Call .cpu() first")
        if name in ("device", "_parse_to", "__repr__", "__format__"):
            return func(*args, **kwargs)
        if kwargs.get("device") is None:
            gpu = self._side(name, args, kwargs)
            return _put(func(*args, **kwargs), gpu)
        gpu = _is_gpu(kwargs["device"])
        result = func(*args, **kwargs | {"device": _CPU})
        shared = (
            isinstance(result, torch.Tensor) and vars(_storage(result)).get("on_gpu", gpu) != gpu
        )
        return _put(result.clone() if shared else result, gpu)

    def _attribute(self, getter: Any, tensor: torch.Tensor) -> Any:
        match getter.__self__.__name__:
            case "device":
                return GPU if _on_gpu(tensor) else _CPU
            case "is_cuda":
                return _on_gpu(tensor)
            case "is_cpu":
                return not _on_gpu(tensor)
        value = getter(tensor)
        return _put(value, _on_gpu(tensor)) if isinstance(value, torch.Tensor) else value

    def _move(
        self, name: str, tensor: torch.Tensor, args: list[Any], kwargs: dict[str, Any]
    ) -> Any:
        given = [*args, *(kwargs.get(key) for key in ("device", "dtype", "other", "tensor"))]
        given = [value for value in given if value is not None and not isinstance(value, bool)]
        places = (
            [name]
            if name in ("cpu", "cuda")
            else [v for v in given if not isinstance(v, torch.dtype)]
        )
        dtypes = [
            getattr(v, "dtype", v) for v in given if isinstance(v, torch.dtype | torch.Tensor)
        ]
        gpu = _is_gpu(places[0]) if places else _on_gpu(tensor)
        copy = gpu != _on_gpu(tensor) or kwargs.get("copy", False)
        return _put(tensor.to(dtypes[0] if dtypes else tensor.dtype, copy=copy), gpu)

    def _side(self, name: str, args: Any, kwargs: dict[str, Any]) -> bool:
        """Whether the result of an operation would be on the GPU."""
        if name in _FACTORIES or (name in _CONVERTERS and not (args and torch.is_tensor(args[0]))):
            return False
        inputs = [*_tensors(args), *_tensors(list(kwargs.values()))]
        sides = [_on_gpu(tensor) for tensor in inputs]
        if all(sides) or not any(sides):
            return any(sides)
        if name in _FOLLOWING:
            return sides[0]
        if name in ("__getitem__", "__setitem__"):
            if not sides[0] and any(
                _on_gpu(i) and i.ndim and i.numel() > 1 for i in _tensors(args[1])
            ):
                raise WouldFailOnGpu(f"it indexes a CPU tensor with a GPU one. {_ADVICE}")
            return sides[0]
        large = any(tensor.ndim and tensor.numel() for tensor, gpu in zip(inputs, sides) if not gpu)
        if name in ("backward", "grad") and large and self._seed_on_cpu(args, kwargs):
            raise WouldFailOnGpu(f"the seed of its backward pass is on the CPU. {_ADVICE}")
        if large and (name in _STRICT or name in _ELEMENTWISE):
            raise WouldFailOnGpu(f"it mixes tensors on the GPU and on the CPU. {_ADVICE}")
        in_place = name.startswith("__i") or (name.endswith("_") and not name.endswith("__"))
        if name in _ELEMENTWISE and (sides[0] or not in_place):
            return True
        raise CannotTell

    def _seed_on_cpu(self, args: Any, kwargs: dict[str, Any]) -> bool:
        seeds = _tensors([kwargs.get(key) for key in ("gradient", "grad_outputs", "grad_tensors")])
        return any(
            _on_gpu(out) and seed.ndim and not _on_gpu(seed)
            for out, seed in zip(_tensors(args[0]), seeds)
        )
