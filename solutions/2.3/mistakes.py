"""Wrong answers to 2.3, each with a fragment of the diagnosis that it must get."""

import torch

from grader import mistake


def leaf(tensor):
    return tensor.clone().requires_grad_()


def grad(output, x, seed=None):
    return torch.autograd.grad(output, x, seed, retain_graph=True)[0]


@mistake("affine_grads", says="gradients of the mean")
def mean_for_sum(x, w, b):
    w, b = leaf(w), leaf(b)
    return torch.autograd.grad((w * x + b).mean(), (w, b))


@mistake("affine_grads", says="Sum w * x + b first")
def backward_on_a_vector(x, w, b):
    w, b = leaf(w), leaf(b)
    (w * x + b).backward()
    return w.grad, b.grad


@mistake("affine_grads", says="A gradient is None")
def b_untracked(x, w, b):
    w = leaf(w)
    (w * x + b).sum().backward()
    return w.grad, b.grad


@mistake("affine_grads", says="A scalar's gradient is one number")
def scalars_not_summed(x, w, b):
    return x.clone(), torch.ones_like(x)


@mistake("vjp", says="seed v was not used")
def seed_ignored(f, x, v):
    x = leaf(x)
    return grad(f(x).sum(), x)


@mistake("vjp", says="multiplied in after")
def seed_applied_last(f, x, v):
    x = leaf(x)
    return grad(f(x).sum(), x) * v


@mistake("vjp", says="needs a seed")
def no_seed(f, x, v):
    x = leaf(x)
    return grad(f(x), x)


@mistake("jacobian", says="running sum")
def rows_accumulate(f, x):
    x, rows = leaf(x), []
    for output in f(x):
        output.backward(retain_graph=True)
        rows.append(x.grad.clone())
    return torch.stack(rows)


@mistake("jacobian", says="transposed")
def transposed(f, x):
    x = leaf(x)
    return torch.stack([grad(output, x) for output in f(x)], dim=1)


@mistake("jacobian", says="Size it from f(x)")
def seed_sized_from_the_input(f, x):
    x = leaf(x)
    return torch.stack([grad(f(x), x, seed) for seed in torch.eye(len(x)).to(x.detach())])


@mistake("jacobian", says="a row for each input")
def rows_counted_from_the_input(f, x):
    x = leaf(x)
    return torch.stack([grad(f(x)[i], x) for i in range(len(x))])


@mistake("jacobian", says="seed of all ones")
def all_ones_seed(f, x):
    x = leaf(x)
    y = f(x)
    return torch.stack([grad(y, x, torch.ones_like(y)) for _ in y])


@mistake("jacobian", says="share one buffer")
def rows_alias_the_seed(f, x):
    x, rows = leaf(x), []
    y = f(x)
    seed = torch.zeros_like(y)
    for i in range(len(y)):
        seed.zero_()
        seed[i] = 1
        rows.append(grad(y, x, seed))
    return torch.stack(rows)


@mistake("jacobian", says="share one buffer")
def rows_alias_the_grad(f, x):
    x, rows = leaf(x), []
    for output in f(x):
        output.backward(retain_graph=True)
        rows.append(x.grad)
        x.grad.zero_()
    return torch.stack(rows)


@mistake("jacobian", says="float32 although x is not")
def float32_buffer(f, x):
    x = leaf(x)
    table = torch.zeros(len(f(x)), len(x), device=x.device)
    for i, output in enumerate(f(x)):
        table[i] = grad(output, x)
    return table


@mistake("jacobian", says="freed the graph")
def graph_not_retained(f, x):
    x = leaf(x)
    return torch.stack([torch.autograd.grad(output, x)[0] for output in f(x)])


@mistake("detached_grad", says="through g as well")
def nothing_detached(g, x):
    x = leaf(x)
    return grad((g(x) * x).sum(), x)


@mistake("detached_grad", says="wrong factor")
def other_factor_detached(g, x):
    x = leaf(x)
    return grad((g(x) * x.detach()).sum(), x)


@mistake("detached_grad", says="not the whole product")
def product_detached(g, x):
    x = leaf(x)
    return grad((g(x) * x).detach().sum(), x)


@mistake("intermediate_grad", says="retain_grad()")
def grad_of_a_non_leaf(f, g, x):
    y = f(leaf(x))
    g(y).backward()
    return y.grad


@mistake("intermediate_grad", says="the gradient at x")
def gradient_at_the_input(f, g, x):
    x = leaf(x)
    return grad(g(f(x)), x)


@mistake("accumulated_grad", says="mean of the batches' means")
def mean_of_means(row_losses, w, batches):
    w = leaf(w)
    return sum(grad(row_losses(w, batch).mean(), w) for batch in batches) / len(batches)


@mistake("accumulated_grad", says="means were added up")
def sum_of_means(row_losses, w, batches):
    w = leaf(w)
    return sum(grad(row_losses(w, batch).mean(), w) for batch in batches)


@mistake("accumulated_grad", says="summed loss")
def never_divided(row_losses, w, batches):
    w = leaf(w)
    return grad(row_losses(w, torch.cat(batches)).sum(), w)


@mistake("accumulated_grad", says="Only the last batch")
def cleared_between_batches(row_losses, w, batches):
    w = leaf(w)
    for batch in batches:
        w.grad = None
        row_losses(w, batch).sum().backward()
    return w.grad / sum(map(len, batches))


@mistake("second_derivative", says="create_graph=True")
def first_pass_not_recorded(f, x):
    x = leaf(x)
    return grad(grad(f(x).sum(), x).sum(), x)


@mistake("second_derivative", says="Differentiate it once more")
def first_derivative(f, x):
    x = leaf(x)
    return grad(f(x).sum(), x)


@mistake("second_derivative", says="first derivative plus the second")
def both_passes_in_one_grad(f, x):
    x = leaf(x)
    f(x).sum().backward(create_graph=True)
    x.grad.sum().backward()
    return x.grad


@mistake("evaluate", says="was on while f ran")
def detaches_afterwards(f, x):
    return f(x).detach()


@mistake("evaluate", says="left off")
def never_restored(f, x):
    torch.set_grad_enabled(False)
    return f(x)


@mistake("evaluate", says="mode that you found")
def always_turned_on(f, x):
    torch.set_grad_enabled(False)
    y = f(x)
    torch.set_grad_enabled(True)
    return y


# These are right on kind inputs, and wrong on awkward ones.


@mistake("affine_grads", says="size 1 is missing")
def squeezes_the_gradients(x, w, b):
    w, b = leaf(w), leaf(b)
    return [g.squeeze() for g in torch.autograd.grad((w * x + b).sum(), (w, b))]


@mistake("vjp", says="times the right one")
def no_seed_for_a_scalar(f, x, v):
    x = leaf(x)
    return grad(f(x), x, v if v.ndim else None)


@mistake("jacobian", says="wrong values")
def no_row_for_a_zero(f, x):
    x = leaf(x)
    return torch.stack([grad(output, x) * (output != 0) for output in f(x)])


@mistake("detached_grad", says="a zero among")
def divides_by_x(g, x):
    return g(x) * x / x


@mistake("accumulated_grad", says="a zero among")
def skips_rows_that_fit(row_losses, w, batches):
    w = leaf(w)
    losses = row_losses(w, torch.cat(batches))
    return grad(losses[losses != 0].mean(), w)


@mistake("evaluate", says="f raised")
def not_restored_after_an_error(f, x):
    mode = torch.set_grad_enabled(False)
    y = f(x)
    torch.set_grad_enabled(mode.prev)
    return y
