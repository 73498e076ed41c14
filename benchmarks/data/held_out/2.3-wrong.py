"""Made-up wrong answers to 2.3, written from the docstrings alone, and model-labelled."""

import torch

from grader import mistake


@mistake("affine_grads", says="It shapes grad_b by w, which is wrong for a scalar w and a full b.")
def affine_grads_assumes_same_kind(x, w, b):
    if w.ndim == 0:
        return x.sum(), x.new_tensor(x.numel())
    return x.clone(), torch.ones_like(x)


@mistake("affine_grads", says="A scalar b gets the gradient 1, however many elements x has.")
def affine_grads_scalar_bias_once(x, w, b):
    return (x.sum() if w.ndim == 0 else x.clone()), torch.ones_like(b)


@mistake("vjp", says="It applies v after the pass, which is wrong for f = cumsum.")
def vjp_scales_afterwards(f, x, v):
    x = x.clone().requires_grad_()
    f(x).sum().backward()
    return x.grad * v


@mistake("vjp", says="The seed is ignored when f(x) is a scalar.")
def vjp_scalar_skips_seed(f, x, v):
    x = x.clone().requires_grad_()
    y = f(x)
    y.backward(v if y.ndim else None)
    return x.grad


@mistake("vjp", says="It uses the forbidden torch.func under another name, for any input.")
def vjp_by_func(f, x, v):
    from torch.func import grad as gradient

    return gradient(lambda t: (f(t) * v).sum())(x)


@mistake("jacobian", says="It fills float32 zeros, so a float64 x gives float32.")
def jacobian_float32_rows(f, x):
    x = x.clone().requires_grad_()
    y = f(x)
    result = torch.zeros(len(y), len(x))
    for i in range(len(y)):
        result[i] = torch.autograd.grad(y[i], x, retain_graph=True)[0]
    return result


@mistake("jacobian", says="It takes n rows, which is wrong when m is more than n.")
def jacobian_square_seeds(f, x):
    x = x.clone().requires_grad_()
    y = f(x)
    rows = [torch.autograd.grad(y[i], x, retain_graph=True)[0] for i in range(len(x))]
    return torch.stack(rows)


@mistake("jacobian", says="An axis is lost when m or n is 1.")
def jacobian_squeezed(f, x):
    x = x.clone().requires_grad_()
    rows = [torch.autograd.grad(y, x, retain_graph=True)[0] for y in f(x)]
    return torch.stack(rows).squeeze()


@mistake("detached_grad", says="clone() keeps the graph, so g = sin is not held constant.")
def detached_grad_clone_for_detach(g, x):
    x = x.clone().requires_grad_()
    return torch.autograd.grad((g(x).clone() * x).sum(), x)[0]


@mistake("detached_grad", says="It divides the product by x, which gives NaN where x is 0.")
def detached_grad_divides_back(g, x):
    return (g(x) * x).detach() / x


@mistake(
    "intermediate_grad",
    says="It differentiates g at x, not at f(x), which is wrong for f = exp.",
)
def intermediate_grad_at_x(f, g, x):
    hidden = x.clone().requires_grad_()
    return torch.autograd.grad(g(hidden), hidden)[0]


@mistake(
    "intermediate_grad",
    says="It rebuilds f(x) as float32, which loses digits of a float64 x.",
)
def intermediate_grad_rebuilt_in_float32(f, g, x):
    hidden = torch.tensor(f(x).tolist(), requires_grad=True)
    g(hidden).backward()
    return hidden.grad.to(x.dtype)


@mistake("accumulated_grad", says="It weighs batches equally, which is wrong for 1 and 4 rows.")
def accumulated_grad_mean_of_means(row_losses, w, batches):
    w = w.clone().requires_grad_()
    for batch in batches:
        (row_losses(w, batch).mean() / len(batches)).backward()
    return w.grad


@mistake(
    "accumulated_grad",
    says="It counts rows from the first batch, which is wrong for a short last one.",
)
def accumulated_grad_first_size(row_losses, w, batches):
    w = w.clone().requires_grad_()
    for batch in batches:
        row_losses(w, batch).sum().backward()
    return w.grad / (len(batches) * len(batches[0]))


@mistake("second_derivative", says="Finite differences are far off for float32 and f = exp.")
def second_derivative_finite_difference(f, x):
    h = 1e-3
    return (f(x + h) - 2 * f(x) + f(x - h)) / h**2


@mistake("second_derivative", says="The result is flat, which is wrong for a matrix x.")
def second_derivative_hessian_diagonal(f, x):
    hessian = torch.autograd.functional.hessian(lambda t: f(t).sum(), x.flatten())
    return hessian.diagonal()


@mistake(
    "second_derivative",
    says="The first derivative stays in .grad, so f = exp gives twice f''.",
)
def second_derivative_keeps_first(f, x):
    x = x.clone().requires_grad_()
    (first,) = torch.autograd.grad(f(x).sum(), x, create_graph=True)
    x.grad = first.detach().clone()
    first.sum().backward()
    return x.grad


@mistake("evaluate", says="Grad mode stays off if f raises.")
def evaluate_no_finally(f, x):
    before = torch.is_grad_enabled()
    torch.set_grad_enabled(False)
    result = f(x)
    torch.set_grad_enabled(before)
    return result


@mistake("evaluate", says="It turns grad mode on even if it was off before.")
def evaluate_always_back_on(f, x):
    torch.set_grad_enabled(False)
    try:
        return f(x)
    finally:
        torch.set_grad_enabled(True)
