"""Made-up right answers to 2.3, written from its stub and handout, and model-labelled."""

import torch

from grader import alternative


@alternative("affine_grads")
def by_sum_to_size(x, w, b):
    return x.sum_to_size(w.shape).clone(), torch.ones_like(x).sum_to_size(b.shape)


@alternative("affine_grads")
def by_parameters(x, w, b):
    w, b = torch.nn.Parameter(w), torch.nn.Parameter(b)
    y = torch.addcmul(b, w, x)
    torch.autograd.backward(y, torch.ones_like(y))
    return w.grad, b.grad


@alternative("vjp")
def by_weighted_sum(f, x, v):
    x.requires_grad = True
    torch.sum(v * f(x)).backward()
    return x.grad.data


@alternative("vjp")
def by_hook(f, x, v):
    seen = []
    leaf = x.detach().requires_grad_()
    leaf.register_hook(lambda grad: seen.append(grad.clone()))
    f(leaf).backward(gradient=v)
    return seen[0]


@alternative("jacobian")
def fresh_graphs(f, x):
    rows = []
    for i in range(f(x).numel()):
        leaf = x.detach().clone().requires_grad_()
        f(leaf)[i].backward()
        rows.append(leaf.grad)
    return torch.vstack(rows)


@alternative("jacobian")
def by_batched_seeds(f, x):
    x = x.detach().requires_grad_()
    y = f(x)
    seeds = torch.diag(torch.ones_like(y))
    return torch.autograd.grad(y, x, seeds, is_grads_batched=True)[0]


@alternative("detached_grad")
def constant_first(g, x):
    with torch.no_grad():
        constant = g(x)
    leaf = x.clone().requires_grad_()
    leaf.backward(constant)
    return leaf.grad


@alternative("detached_grad")
def by_data(g, x):
    x.requires_grad_(True)
    product = g(x).data * x
    return torch.autograd.grad(product, [x], torch.ones_like(product))[0]


@alternative("intermediate_grad")
def by_inputs(f, g, x):
    middle = f(x.detach().requires_grad_())
    g(middle).backward(inputs=[middle])
    return middle.grad


@alternative("intermediate_grad")
def by_func(f, g, x):
    return torch.func.grad(g)(f(x))


@alternative("accumulated_grad")
def running_mean(row_losses, w, batches):
    w = w.detach().requires_grad_()
    mean, seen = torch.zeros_like(w), 0
    for batch in batches:
        seen += len(batch)
        (grad,) = torch.autograd.grad(row_losses(w, batch).mean(), w)
        mean += (grad - mean) * len(batch) / seen
    return mean


@alternative("accumulated_grad")
def row_by_row(row_losses, w, batches):
    w = w.clone().requires_grad_()
    losses = [loss for batch in batches for loss in row_losses(w, batch)]
    (sum(losses) / len(losses)).backward()
    return w.grad


@alternative("second_derivative")
def by_hessian_product(f, x):
    return torch.autograd.functional.vhp(lambda t: f(t).sum(), x, torch.ones_like(x))[1]


@alternative("second_derivative")
def twice_in_a_loop(f, x):
    x = x.clone().requires_grad_()
    y = f(x)
    for _ in range(2):
        (y,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    return y


@alternative("evaluate")
def by_decorator(f, x):
    return torch.no_grad()(f)(x)


@alternative("evaluate")
def by_inference_mode(f, x):
    with torch.inference_mode():
        return f(x)
