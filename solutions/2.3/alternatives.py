"""Correct answers to 2.3 in other styles."""

import torch

from grader import alternative


@alternative("affine_grads")
def tracks_its_inputs(x, w, b):
    y = w.requires_grad_() * x + b.requires_grad_()
    return list(torch.autograd.grad(y, [w, b], torch.ones_like(y)))


@alternative("affine_grads")
def closed_form(x, w, b):
    return x.sum_to_size(w.shape), torch.ones_like(x).sum_to_size(b.shape)


@alternative("vjp")
def weighted_sum(f, x, v):
    x.requires_grad_()
    return torch.autograd.grad((f(x) * v).sum(), x, create_graph=True)[0]


@alternative("jacobian")
def one_hot_seeds(f, x):
    y = f(x.requires_grad_())
    rows = []
    for seed in torch.eye(len(y), dtype=y.dtype, device=y.device):
        x.grad = None
        y.backward(seed, retain_graph=True)
        rows.append(x.grad)
    return torch.stack(rows)


@alternative("jacobian")
def backward_on_each_output(f, x):
    x = x.clone().requires_grad_()
    y = f(x)
    table = x.new_zeros(len(y), len(x))
    for i in range(len(y)):
        y[i].backward(retain_graph=True)
        table[i] = x.grad
        x.grad.zero_()
    return table


@alternative("jacobian")
def autograd_grad_with_a_graph(f, x):
    y = f(x.requires_grad_())
    return torch.vstack([torch.autograd.grad(y[i], x, create_graph=True)[0] for i in range(len(y))])


@alternative("jacobian")
def one_forward_pass_a_row(f, x):
    copies = [x.clone().requires_grad_() for _ in f(x)]
    for i, copy in enumerate(copies):
        f(copy)[i].backward()
    return torch.stack([copy.grad for copy in copies])


@alternative("detached_grad")
def constant_from_no_grad(g, x):
    with torch.no_grad():
        constant = g(x)
    return torch.autograd.grad((constant * x.requires_grad_()).sum(), x)[0]


@alternative("intermediate_grad")
def middle_as_a_new_leaf(f, g, x):
    y = f(x).requires_grad_()
    return torch.autograd.grad(g(y), y)[0]


@alternative("intermediate_grad")
def caught_by_a_hook(f, g, x):
    seen = []
    y = f(x.requires_grad_())
    y.register_hook(seen.append)
    g(y).backward()
    return seen[0]


@alternative("accumulated_grad")
def one_full_batch(row_losses, w, batches):
    row_losses(w.requires_grad_(), torch.cat(batches)).mean().backward()
    return w.grad


@alternative("accumulated_grad")
def row_by_row(row_losses, w, batches):
    w.requires_grad_()
    losses = [row_losses(w, row[None])[0] for batch in batches for row in batch]
    return torch.stack([torch.autograd.grad(loss, w)[0] for loss in losses]).mean(0)


@alternative("second_derivative")
def seeds_of_ones(f, x):
    ones = torch.ones_like(x.requires_grad_())
    torch.autograd.grad(f(x), x, ones, create_graph=True)[0].backward(ones)
    return x.grad


@alternative("evaluate")
def saves_the_mode(f, x):
    before = torch.is_grad_enabled()
    torch.set_grad_enabled(False)
    try:
        return f(x)
    finally:
        torch.set_grad_enabled(before)


@alternative("evaluate")
def inference_mode(f, x):
    with torch.inference_mode():
        return f(x)
