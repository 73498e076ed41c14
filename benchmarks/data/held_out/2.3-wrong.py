"""Made-up wrong answers to 2.3, written from its stub and handout, and model-labelled."""

import torch

from grader import mistake


@mistake("affine_grads", says="it decides by w for both")
def shape_of_w(x, w, b):
    if w.ndim == 0:
        return x.sum(), x.new_tensor(x.numel())
    return x.clone(), torch.ones_like(x)


@mistake("affine_grads", says="it takes the mean")
def of_the_mean(x, w, b):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    torch.mean(w * x + b).backward()
    return w.grad, b.grad


@mistake("affine_grads", says="it counts rows, not elements")
def counts_rows(x, w, b):
    grad_w = x.sum() if w.ndim == 0 else x.clone()
    grad_b = x.new_tensor(len(x) if x.ndim else 1) if b.ndim == 0 else torch.ones_like(b)
    return grad_w, grad_b


@mistake("vjp", says="the seed multiplies the gradient of the sum")
def seed_afterwards(f, x, v):
    x = x.clone().requires_grad_()
    f(x).sum().backward()
    return x.grad * v


@mistake("vjp", says="it works for vectors only")
def by_dot(f, x, v):
    x = x.clone().requires_grad_()
    torch.dot(f(x), v).backward()
    return x.grad


@mistake("vjp", says="it returns a tuple")
def keeps_tuple(f, x, v):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(f(x), x, grad_outputs=v)


@mistake("jacobian", says="the rows are one tensor, which is then cleared")
def rows_not_cloned(f, x):
    x = x.clone().requires_grad_()
    rows = []
    for output in f(x):
        if x.grad is not None:
            x.grad.zero_()
        output.backward(retain_graph=True)
        rows.append(x.grad.detach())
    return torch.stack(rows)


@mistake("jacobian", says="it drops an axis of length 1")
def squeezed(f, x):
    x = x.clone().requires_grad_()
    y = f(x)
    return torch.stack(
        [torch.autograd.grad(y[i], x, retain_graph=True)[0] for i in range(len(y))]
    ).squeeze()


@mistake("jacobian", says="the seed keeps its earlier ones")
def seed_not_reset(f, x):
    x = x.clone().requires_grad_()
    y = f(x)
    seed, table = torch.zeros_like(y), x.new_zeros(len(y), len(x))
    for i in range(len(y)):
        seed[i] = 1
        (table[i],) = torch.autograd.grad(y, x, seed, retain_graph=True)
    return table


@mistake("detached_grad", says="it holds x constant, not g(x)")
def detaches_other(g, x):
    x = x.clone().requires_grad_()
    (g(x) * x.detach()).sum().backward()
    return x.grad


@mistake("detached_grad", says="clone does not cut the graph")
def clones(g, x):
    x = x.clone().requires_grad_()
    constant = g(x).clone()
    return torch.autograd.grad((constant * x).sum(), x)[0]


@mistake("intermediate_grad", says="it differentiates g at x")
def skips_f(f, g, x):
    middle = x.clone().requires_grad_()
    g(middle).backward()
    return middle.grad


@mistake("intermediate_grad", says="it converts to float32")
def as_float(f, g, x):
    middle = torch.tensor(f(x).tolist(), requires_grad=True, device=x.device)
    g(middle).backward()
    return middle.grad


@mistake("accumulated_grad", says="it takes every batch to be as long as the first")
def equal_batches(row_losses, w, batches):
    w = w.clone().requires_grad_()
    for batch in batches:
        row_losses(w, batch).sum().backward()
    return w.grad / (len(batches) * len(batches[0]))


@mistake("accumulated_grad", says="it counts elements, not rows")
def counts_elements(row_losses, w, batches):
    w = w.clone().requires_grad_()
    total = sum(row_losses(w, batch).sum() for batch in batches)
    (total / sum(batch.numel() for batch in batches)).backward()
    return w.grad


@mistake("accumulated_grad", says="it adds up a .grad that already adds up")
def adds_twice(row_losses, w, batches):
    w = w.clone().requires_grad_()
    total, rows = torch.zeros_like(w), 0
    for batch in batches:
        row_losses(w, batch).sum().backward()
        total += w.grad
        rows += len(batch)
    return total / rows


@mistake("second_derivative", says="the first derivative stays in .grad")
def first_not_cleared(f, x):
    x = x.clone().requires_grad_()
    f(x).sum().backward(create_graph=True)
    x.grad.sum().backward()
    return x.grad


@mistake("second_derivative", says="a difference is too rough in float32")
def by_differences(f, x):
    h = 1e-3
    return (f(x + h) - 2 * f(x) + f(x - h)) / h**2


@mistake("second_derivative", says="the seed fits vectors only")
def vector_seed(f, x):
    x = x.clone().requires_grad_()
    seed = x.new_ones(len(x))
    (first,) = torch.autograd.grad(f(x), x, seed, create_graph=True)
    return torch.autograd.grad(first, x, seed)[0]


@mistake("evaluate", says="an exception leaves grad mode off")
def no_finally(f, x):
    before = torch.is_grad_enabled()
    torch.set_grad_enabled(False)
    result = f(x)
    torch.set_grad_enabled(before)
    return result


@mistake("evaluate", says="it always turns grad mode on")
def always_on(f, x):
    torch.set_grad_enabled(False)
    try:
        return f(x)
    finally:
        torch.set_grad_enabled(True)


@mistake("evaluate", says="no_grad is made, but never entered")
def never_entered(f, x):
    torch.no_grad()
    return f(x).detach()
