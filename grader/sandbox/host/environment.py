"""The command and the clean environment with which the grader starts its own processes."""

import os
import site
import sys
from pathlib import Path

INHERITED = (
    *("PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "TERM", "SYSTEMROOT", "USERNAME"),
    *("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"),
)
_MALLOC = {"hugetlb": 1, "top_pad": 2**22, "mmap_threshold": 2**25, "trim_threshold": 2**26}
_FIXED = {
    # One thread gives the same sums on any machine, and leaves a process safe to fork.
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    # A heap of huge pages speeds up torch's import and each fork. Large tensors come from it too.
    "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{k}={v}" for k, v in _MALLOC.items()),
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "MPLBACKEND": "Agg",
    "NVIDIA_TF32_OVERRIDE": "0",
    # Else torch compiles some CUDA kernels on first use, with programs that a sandbox cannot start.
    "TORCH_DISABLE_NATIVE_JIT": "1",
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # the other check leaves CUDA unusable in a fork
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "USER": "student",
}
_BOOT = "import gc, sys; gc.disable(); sys.path.append({!r}); from {} import main; main()"


def boot_command(module: str) -> list[str]:
    """Return the command that runs `main()` of one of this very grader's modules."""
    return [sys.executable, "-P", "-c", _BOOT.format(str(Path(__file__).parents[3]), module)]


def clean_environment(home: Path) -> dict[str, str]:
    inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
    return inherited | _FIXED | {"PYTHONUSERBASE": site.getuserbase()} | housed_in(home)


def housed_in(folder: Path | str) -> dict[str, str]:
    return dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(folder))
