"""Made-up right answers to 2.3, written from the docstrings alone, and model-labelled."""

import torch

from grader import alternative


@alternative("affine_grads")
def affine_grads_by_hand(x, w, b):
    return x.clone().sum_to_size(w.shape), torch.ones_like(x).sum_to_size(b.shape)


@alternative("affine_grads")
def affine_grads_ones_seed(x, w, b):
    w, b = w.detach().requires_grad_(), b.detach().requires_grad_()
    y = torch.addcmul(b, w, x)
    return torch.autograd.grad(y, (w, b), torch.ones_like(y))


@alternative("vjp")
def vjp_weighted_sum(f, x, v):
    leaf = x.detach().clone().requires_grad_()
    (f(leaf) * v).sum().backward()
    return leaf.grad


@alternative("vjp")
def vjp_with_graph(f, x, v):
    x.requires_grad_(True)
    return torch.autograd.grad([f(x)], [x], [v], create_graph=True)[0]


@alternative("jacobian")
def jacobian_fresh_pass_per_row(f, x):
    rows = []
    for i in range(len(f(x))):
        leaf = x.detach().clone().requires_grad_()
        y = f(leaf)[i]
        if y.requires_grad:
            y.backward()
        rows.append(torch.zeros_like(x) if leaf.grad is None else leaf.grad)
    return torch.stack(rows)


@alternative("jacobian")
def jacobian_batched_seeds(f, x):
    x = x.detach().requires_grad_()
    y = f(x)
    if not y.requires_grad:
        return x.new_zeros(len(y), len(x))
    seeds = torch.eye(len(y), dtype=y.dtype, device=y.device)
    return torch.autograd.grad(y, x, seeds, is_grads_batched=True)[0]


@alternative("detached_grad")
def detached_grad_closed_form(g, x):
    return g(x).detach().clone()


@alternative("detached_grad")
def detached_grad_no_grad_factor(g, x):
    leaf = x.clone().requires_grad_()
    with torch.no_grad():
        factor = g(x)
    (factor * leaf).sum().backward()
    return leaf.grad


@alternative("intermediate_grad")
def intermediate_grad_new_leaf(f, g, x):
    hidden = f(x).detach().requires_grad_()
    return torch.autograd.grad(g(hidden), hidden)[0]


@alternative("intermediate_grad")
def intermediate_grad_hook(f, g, x):
    seen = []
    hidden = f(x.clone().requires_grad_())
    hidden.register_hook(seen.append)
    g(hidden).backward()
    return seen[0]


@alternative("accumulated_grad")
def accumulated_grad_joined_losses(row_losses, w, batches):
    w = w.detach().requires_grad_()
    return torch.autograd.grad(torch.cat([row_losses(w, b) for b in batches]).mean(), w)[0]


@alternative("accumulated_grad")
def accumulated_grad_summed_backwards(row_losses, w, batches):
    total = torch.zeros_like(w)
    for batch in reversed(batches):
        leaf = w.clone().requires_grad_()
        total += torch.autograd.grad(row_losses(leaf, batch).sum(), leaf)[0]
    return total / sum(map(len, batches))


@alternative("second_derivative")
def second_derivative_func_twice(f, x):
    first = torch.func.grad(lambda t: f(t).sum())
    return torch.func.grad(lambda t: first(t).sum())(x)


@alternative("second_derivative")
def second_derivative_loop_twice(f, x):
    x = x.detach().requires_grad_()
    y = f(x)
    for _ in range(2):
        (y,) = torch.autograd.grad(y, x, torch.ones_like(y), create_graph=True)
    return y


@alternative("evaluate")
def evaluate_decorated(f, x):
    return torch.no_grad()(lambda: f(x))()


@alternative("evaluate")
def evaluate_set_as_context(f, x):
    with torch.set_grad_enabled(False):
        result = f(x)
    return result
