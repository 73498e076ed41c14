"""The other roads to a forbidden function, so that a course need name it only once.

Synonyms run one way. What does the whole job of a function is forbidden with it, and what is
only a part of the job, from which an answer may be built, is not.
"""

import torch

_TORCH = (
    *("torch", "torch.Tensor", "torch.nn.functional", "torch.nn.init"),
    *("torch.linalg", "torch.special", "torch._VF"),
)
_NUMPY = ("numpy", "numpy.ndarray", "numpy.linalg")
# The same name means something else in another place.
_FALSE_FRIENDS = {"asarray", "select", "repeat", "unfold", "gradient", "size", "load", "save"}

_MATRIX_PRODUCTS = """
    matmul __matmul__ __rmatmul__ __imatmul__ mm bmm addmm baddbmm addbmm einsum tensordot inner
    multi_dot chain_matmul linear numpy.dot numpy.ndarray.dot
"""
_VECTOR_PRODUCTS = "mv addmv dot vdot vecdot numpy.matvec numpy.vecmat"
_SOLVERS = "solve solve_ex tensorsolve lu_solve cholesky_solve ldl_solve"
_INVERSES = "inv inv_ex inverse pinv pinverse tensorinv cholesky_inverse"
_FITS = """
    lstsq numpy.polyfit numpy.polynomial.Polynomial.fit
    numpy.polynomial.polynomial.polyfit numpy.polynomial.chebyshev.chebfit
    numpy.polynomial.legendre.legfit numpy.polynomial.laguerre.lagfit
    numpy.polynomial.hermite.hermfit numpy.polynomial.hermite_e.hermefit
    statistics.linear_regression
"""
_CLAMPS = "clamp clip clamp_min clamp_max hardtanh"
_SPREADS = """
    std var std_mean var_mean nanstd nanvar cov layer_norm batch_norm instance_norm group_norm
    statistics.stdev statistics.pstdev statistics.variance statistics.pvariance
"""
_JACOBIANS = """
    torch.autograd.functional.jacobian torch.func.jacrev torch.func.jacfwd functorch.jacrev
    functorch.jacfwd
"""
# Each has a function in a module of its own, which torch.optim does not list.
_OPTIMIZERS = "sgd asgd adam adamw adamax nadam radam adadelta adagrad rmsprop rprop"

# For the names on the left, the further names that count. A name without a dot stands for itself
# in all of torch and NumPy.
_FAMILIES = {
    "matmul __matmul__": f"{_MATRIX_PRODUCTS} {_VECTOR_PRODUCTS}",
    "mm bmm": _MATRIX_PRODUCTS,
    "mv": "addmv matmul __matmul__ __rmatmul__ einsum tensordot numpy.dot numpy.matvec",
    "dot vdot": "dot vdot vecdot inner matmul __matmul__ __rmatmul__ einsum tensordot",
    "outer": "ger addr",
    "lstsq polyfit": _FITS,
    "solve": _SOLVERS,
    "inv inverse": _INVERSES,
    "pinv pinverse": "pinv pinverse",
    "clamp clip": _CLAMPS,
    "mean": "nanmean std_mean var_mean average statistics.mean statistics.fmean",
    "std var": _SPREADS,
    "sum": "nansum",
    "max": "amax aminmax nanmax",
    "min": "amin aminmax nanmin",
    "norm vector_norm": "norm vector_norm",
    "eye": "numpy.identity",
    "stack": "hstack vstack dstack column_stack row_stack",
    "cat concat concatenate": "cat concat concatenate hstack vstack",
    "gather take_along_dim": "take_along_axis take_along_dim",
    "scatter": "scatter_add scatter_reduce put_along_axis",
    "masked_select": "numpy.extract",
    "broadcast_tensors": "broadcast_arrays",
    "flip": "fliplr flipud",
    "abs": "absolute",
    "sigmoid": "expit",
    "softmax": "softmin",
    "pow": "power float_power",
    "cumsum": "cumulative_sum",
    "conv1d conv2d conv3d": "convolution",
    "scaled_dot_product_attention": "multi_head_attention_forward torch.nn.MultiheadAttention",
    "torch.Tensor.backward": "torch.autograd.backward",
    "torch.autograd.backward": "torch.Tensor.backward",
    "torch.func": "functorch",
    "torch.autograd.functional.jacobian torch.func.jacrev torch.func.jacfwd": _JACOBIANS,
    "torch.autograd.functional.vjp": "torch.func.vjp functorch.vjp",
    "torch.autograd.functional.jvp": "torch.func.jvp functorch.jvp",
    "torch.autograd.functional.hessian": "torch.func.hessian functorch.hessian",
    "torch.optim": " ".join(f"torch.optim.{name}.{name}" for name in _OPTIMIZERS.split()),
    "torch.optim.SGD": "torch.optim.sgd.sgd",
    "torch.optim.Adam": "torch.optim.adam.adam torch.optim.AdamW",
}
_RELATED = {name: more.split() for names, more in _FAMILIES.items() for name in names.split()}
_LAYERS = {name.lower(): name for name in dir(torch.nn) if name[0].isupper()}

BATCHED_ONLY = "torch.bmm"  # one matrix at a time, a product is only a part of its job


def synonyms(rule: str) -> set[str]:
    """Return the full names that a name in `forbid` stands for. Some of them may not exist."""
    owner, _, name = rule.rpartition(".")
    if owner == "torch.nn":
        return {rule, *(found for part in _functions_of(name) for found in synonyms(part))}
    if owner == "torch.func":
        return {rule, f"functorch.{name}", *_RELATED.get(rule, ())}
    if name in _FALSE_FRIENDS and owner == "torch":
        return forms(rule)
    found = {rule, *_RELATED.get(rule, ())}
    if name in _FALSE_FRIENDS or owner not in _TORCH + _NUMPY:
        return found
    for related in [name, *_RELATED.get(name, ())]:
        found |= {related} if "." in related else spellings(related, _TORCH + _NUMPY)
        found |= {f"torch.nn.{layer}" for layer in _layers_of(related)}
    return found if owner in _TORCH else {n for n in found if not n.startswith("torch")}


def spellings(name: str, owners: tuple[str, ...]) -> set[str]:
    """Return the name and its in-place form, in each of the places."""
    return {f"{owner}.{name}{suffix}" for owner in owners for suffix in ("", "_")}


def forms(name: str) -> set[str]:
    """Return what a name in `allow` stands for: the function, and the method of that name."""
    owner, _, last = name.rpartition(".")
    pairs = [pair for pair in (_TORCH[:2], _NUMPY[:2]) if owner in pair]
    return {name}.union(*(spellings(last, pair) for pair in pairs))


def _layers_of(function: str) -> list[str]:
    """Return the classes of torch.nn that wrap a function: "mse_loss" gives "MSELoss"."""
    plain = function.replace("_", "")
    endings = {plain + ending for ending in ("", "loss", "1d", "2d", "3d")}
    return [_LAYERS[name] for name in sorted(endings & _LAYERS.keys())]


def _functions_of(layer: str) -> list[str]:
    """Return the function that a layer wraps, unless the layer adds parameters to it."""
    if hasattr(getattr(torch.nn, layer, None), "reset_parameters"):
        return []
    names = (name for name in dir(torch.nn.functional) if name.islower())
    return [f"torch.nn.functional.{name}" for name in names if layer in _layers_of(name)]
