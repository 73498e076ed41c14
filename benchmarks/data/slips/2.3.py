import torch


def leaf(x):
    return x.clone().requires_grad_  # <- here


@slip("affine_grads", cause="tracking is turned on after the forward pass")
def tracks_late(x, w, b):
    total = (w * x + b).sum()  # <- here
    w.requires_grad_()  # <- here
    b.requires_grad_()  # <- here
    total.backward()
    return w.grad, b.grad


@slip("affine_grads", cause="b is not tracked")
def one_tracked(x, w, b):
    w = w.clone().requires_grad_()
    b = b.clone()  # <- here
    (w * x + b).sum().backward()
    return w.grad, b.grad


@slip("vjp", cause="the helper does not call requires_grad_")
def broken_helper(f, x, v):
    x = leaf(x)
    f(x).backward(v)
    return x.grad


@slip("vjp", cause="returns the gradient of y, not of x")
def wrong_grad(f, x, v):
    x = x.clone().requires_grad_()
    y = f(x)
    y.backward(v)
    return y.grad  # <- here


@slip("jacobian", cause="the gradient is never cleared")
def accumulates(f, x):
    x = x.clone().requires_grad_()
    y = f(x)
    rows = []
    for i in range(len(y)):  # <- here
        y[i].backward(retain_graph=True)  # <- here
        rows.append(x.grad.clone())  # <- here
    return torch.stack(rows)


@slip("jacobian", cause="the seed is not reset between rows")
def old_seed(f, x):
    x = x.clone().requires_grad_()
    y = f(x)
    rows = []
    seed = torch.zeros_like(y)  # <- here
    for i in range(len(y)):
        seed[i] = 1  # <- here
        (row,) = torch.autograd.grad(y, x, seed, retain_graph=True)
        rows.append(row.clone())
    return torch.stack(rows)


@slip("jacobian", cause="cat joins the rows into one")
def joins(f, x):
    x = x.clone().requires_grad_()
    rows = [torch.autograd.grad(out, x, retain_graph=True)[0] for out in f(x)]
    return torch.cat(rows)  # <- here


@slip("detached_grad", cause="detaches the wrong factor")
def wrong_factor(g, x):
    x = x.clone().requires_grad_()
    held = g(x)  # <- here
    total = (held * x.detach()).sum()  # <- here
    total.backward()
    return x.grad


@slip("intermediate_grad", cause="retain_grad comes after backward")
def retains_late(f, g, x):
    x = x.clone().requires_grad_()
    h = f(x)
    g(h).backward()  # <- here
    h.retain_grad()  # <- here
    return h.grad


@slip("accumulated_grad", cause="counts batches, not rows")
def counts_batches(row_losses, w, batches):
    w = w.clone().requires_grad_()
    count = 0
    total = 0
    for batch in batches:
        total = total + row_losses(w, batch).sum()
        count += 1  # <- here
    (total / count).backward()
    return w.grad


@slip("accumulated_grad", cause="item() cuts the graph")
def sums_floats(row_losses, w, batches):
    w = w.clone().requires_grad_()
    total = 0.0
    for batch in batches:
        total += row_losses(w, batch).sum().item()  # <- here
    loss = torch.tensor(total / sum(len(batch) for batch in batches))  # <- here
    loss.backward()
    return w.grad


@slip("second_derivative", cause="retain_graph in place of create_graph")
def retains(f, x):
    x = x.clone().requires_grad_()
    (first,) = torch.autograd.grad(f(x).sum(), x, retain_graph=True)  # <- here
    (second,) = torch.autograd.grad(first.sum(), x)
    return second


@slip("evaluate", cause="f runs before the with block")
def runs_early(f, x):
    y = f(x)  # <- here
    with torch.no_grad():
        return y


@slip("vjp", cause="multiplies by v after the backward pass")
def weights_late(f, x, v):
    x = x.clone().requires_grad_()
    y = f(x)
    y.sum().backward()  # <- here
    return x.grad * v  # <- here


@slip("jacobian", cause="the rows are written as columns")
def columns(f, x):
    x = x.clone().requires_grad_()
    y = f(x)
    result = x.new_zeros(len(y), len(x))
    for i in range(len(y)):
        result[:, i] = torch.autograd.grad(y[i], x, retain_graph=True)[0]  # <- here
    return result


@slip("accumulated_grad", cause="averages the batches' means")
def mean_of_means(row_losses, w, batches):
    w = w.clone().requires_grad_()
    for batch in batches:
        loss = row_losses(w, batch).mean()  # <- here
        loss.backward()
    return w.grad / len(batches)  # <- here


@slip("second_derivative", cause="the second pass adds to the first gradient")
def adds_up(f, x):
    x = x.clone().requires_grad_()
    f(x).sum().backward(create_graph=True)
    first = x.grad  # <- here
    first.sum().backward()  # <- here
    return x.grad


@slip("evaluate", cause="turns grad mode on afterwards, whatever it was")
def always_on(f, x):
    torch.set_grad_enabled(False)
    y = f(x)
    torch.set_grad_enabled(True)  # <- here
    return y
