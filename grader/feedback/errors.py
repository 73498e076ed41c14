"""The errors that beginners meet most, in plain words.

torch rewords its messages between releases, so each is known by a short fragment.
"""

import re

_EXPLANATIONS = {
    r"only for scalar outputs": (
        "backward() starts from a single number. Reduce the output first, with .sum() or .mean(), "
        "or pass a seed of the output's shape."
    ),
    r"leaf Variable that requires grad": (
        "A tracked leaf cannot change in place while autograd records. Make the change under "
        "`with torch.no_grad():`."
    ),
    r"backward through the graph a second time": (
        "backward() frees the graph that it runs on. Run the forward pass again, or keep the "
        "graph with retain_graph=True."
    ),
    r"does not require grad|not have been used in the graph": (
        "No graph leads from the input to this output. Track the input before computing with it; "
        "detach(), .item(), torch.tensor(...) and no_grad each cut the graph."
    ),
    r"Mismatch in shape: grad_output": (
        "The seed of a backward pass must have exactly the shape of the output. It does not "
        "broadcast."
    ),
    r"modified by an inplace operation": (
        "A tensor that the backward pass needs was changed in place. Write `y = y + ...` in place "
        "of `y += ...`, or update after backward()."
    ),
    r"shapes cannot be multiplied|size mismatch, got|in its core dimension|of batch2 tensor to": (
        "The shapes do not fit a matrix product: in `a @ b`, a needs as many columns as b has rows."
    ),
    r"must match the size of tensor|could not be broadcast together": (
        "Two shapes do not broadcast. They are lined up from the right, where sizes must be equal "
        "or 1. After a sum or a mean, keepdim=True keeps the axis in its place."
    ),
    r"doesn't match the broadcast shape|non-broadcastable output": (
        "An in-place operation cannot grow its left side, and the right side broadcasts to more. "
        "(n, 1) with (n,) gives (n, n)."
    ),
    r"same dtype|expected scalar type \w+ but found|Found dtype \w+ but expected": (
        "This operation needs one dtype on both sides. NumPy makes float64 and torch float32: "
        "convert with .to(dtype)."
    ),
    r"view size is not compatible": (
        "view() cannot lay this shape over the tensor's memory, as often after a transpose. "
        "reshape() can: it copies when it must."
    ),
    r"call numpy\(\) on Tensor that requires grad": (
        "NumPy cannot follow a graph. Call .detach() before .numpy()."
    ),
    r"device type tensor to numpy": (
        "NumPy reads only the CPU's memory. Call .cpu() before .numpy()."
    ),
    r"used as indices must be|Expected dtype int\S* for index": (
        "Indices must be integers. `/` and torch.zeros give floats: use `//`, or convert with "
        ".long()."
    ),
    r"on the same device|not on the expected device": (
        "The tensors are on two devices. A new tensor starts on the CPU: create it with "
        "`device=x.device`, or move it with .to()."
    ),
    r"value of (Tensor|an array) with more than one": (
        "`if`, `and` and `or` need a single truth value. Use .any() or .all(), or `&`, `|` and "
        "torch.where for each element."
    ),
    r"[Oo]nly Tensors of floating point": (
        "Only floating-point tensors can have gradients. Write 1.0 for 1, or convert with .float()."
    ),
}
_NON_LEAF = "not a leaf Tensor is being accessed"


def explain(message: str, line: str, printed: str) -> str:
    """Return an error in plain words, from its message, its line and torch's printed warnings."""
    for fragment, explanation in _EXPLANATIONS.items():
        if re.search(fragment, message):
            return explanation
    if "NoneType" not in message or not re.search(r"\.grad\b(?!\()", line):
        return ""
    if _NON_LEAF in printed:
        return (
            "This .grad is None because its tensor is not a leaf: it was computed from a tracked "
            "one. Update the leaf in place, or call retain_grad() before backward()."
        )
    return (
        "Something on this line is None, as .grad is until backward() has reached a tracked leaf, "
        "and again after it is cleared to None."
    )
