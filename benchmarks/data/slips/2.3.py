"""Made-up slips in 2.3, written from the docstrings alone, and model-labelled."""

import torch


@slip("affine_grads", cause="Calls backward on a tensor that was not summed.")
def affine_backward_on_vector(x, w, b):
    w.requires_grad = True
    b.requires_grad = True
    y = w * x + b  # <- here
    y.backward()  # <- here
    return w.grad, b.grad


@slip("affine_grads", cause="Turns tracking on only after the forward pass.")
def affine_tracks_late(x, w, b):
    total = (w * x + b).sum()  # <- here
    w.requires_grad_()  # <- here
    b.requires_grad_()  # <- here
    total.backward()
    return w.grad, b.grad


@slip("affine_grads", cause="Reads the gradient of the originals instead of the tracked copies.")
def affine_reads_originals(x, w, b):
    w2 = w.clone().requires_grad_(True)
    b2 = b.clone().requires_grad_(True)
    out = torch.sum(w2 * x + b2)
    out.backward()
    return w.grad, b.grad  # <- here


@slip("vjp", cause="Returns the tuple that autograd.grad gives.")
def vjp_returns_tuple(f, x, v):
    x = x.clone().requires_grad_()
    y = f(x)
    gradient = torch.autograd.grad(y, x, grad_outputs=v)  # <- here
    return gradient


@slip("vjp", cause="Multiplies by v after the backward pass instead of seeding with it.")
def vjp_seed_afterwards(f, x, v):
    x.requires_grad_(True)
    out = f(x)
    out.sum().backward()  # <- here
    return x.grad * v  # <- here


@slip("jacobian", cause="Does not clear the gradient between the rows.")
def jacobian_rows_accumulate(f, x):
    x = x.clone().requires_grad_(True)
    y = f(x)
    J = torch.zeros(len(y), len(x), dtype=x.dtype, device=x.device)
    for i in range(len(y)):
        y[i].backward(retain_graph=True)  # <- here
        J[i] = x.grad  # <- here
    return J


@slip("jacobian", cause="Goes back through the graph again without retaining it.")
def jacobian_graph_freed(f, x):
    x.requires_grad = True
    outputs = f(x)
    rows = []
    for out in outputs:
        row = torch.autograd.grad(out, x)[0]  # <- here
        rows.append(row)
    return torch.stack(rows)


@slip("jacobian", cause="Keeps x.grad itself, which is then zeroed in place.")
def jacobian_rows_aliased(f, x):
    inp = x.detach().clone()
    inp.requires_grad = True
    y = f(inp)
    rows = []
    for i in range(y.shape[0]):
        y[i].backward(retain_graph=True)
        rows.append(inp.grad)  # <- here
        inp.grad.zero_()
    return torch.stack(rows)


@slip("jacobian", cause="Loops over the number of inputs instead of outputs.")
def jacobian_counts_inputs(f, x):
    n = x.shape[0]
    result = []
    for i in range(n):  # <- here
        xi = x.clone().requires_grad_()
        f(xi)[i].backward()
        result.append(xi.grad)
    return torch.stack(result)


@slip("detached_grad", cause="Throws away the result of detach().")
def detached_result_unused(g, x):
    x.requires_grad_(True)
    u = g(x)
    u.detach()  # <- here
    z = (u * x).sum()
    z.backward()
    return x.grad


@slip("detached_grad", cause="Puts the whole product under no_grad, not just g(x).")
def detached_too_much(g, x):
    x = x.clone().requires_grad_()
    with torch.no_grad():
        const = g(x)
        product = const * x  # <- here
    product.sum().backward()
    return x.grad


@slip("intermediate_grad", cause="Reads .grad of a non-leaf without retain_grad().")
def intermediate_not_retained(f, g, x):
    x.requires_grad_()
    h = f(x)  # <- here
    out = g(h)  # <- here
    out.backward()
    return h.grad


@slip("intermediate_grad", cause="Calls f again, so the tensor asked about is not in the graph.")
def intermediate_recomputed(f, g, x):
    x = x.clone().requires_grad_(True)
    z = g(f(x))  # <- here
    grads = torch.autograd.grad(z, f(x))  # <- here
    return grads[0]


@slip("accumulated_grad", cause="Averages the batch means, though the batches differ in size.")
def accumulated_mean_of_means(row_losses, w, batches):
    w = w.clone().requires_grad_(True)
    for batch in batches:
        loss = row_losses(w, batch).mean()  # <- here
        loss.backward()
    return w.grad / len(batches)  # <- here


@slip("accumulated_grad", cause="Counts the elements of a batch instead of its rows.")
def accumulated_counts_elements(row_losses, w, batches):
    w.requires_grad = True
    count = 0
    total = 0
    for b in batches:
        total = total + row_losses(w, b).sum()
        count += b.numel()  # <- here
    mean_loss = total / count
    mean_loss.backward()
    return w.grad


@slip("accumulated_grad", cause="Clears the gradient before each batch, so only the last counts.")
def accumulated_cleared_each_time(row_losses, w, batches):
    n_rows = sum(len(batch) for batch in batches)
    weights = w.clone().requires_grad_()
    for batch in batches:
        weights.grad = None  # <- here
        loss = row_losses(weights, batch).sum() / n_rows
        loss.backward()
    return weights.grad


@slip("second_derivative", cause="Uses retain_graph where create_graph is needed.")
def second_retain_for_create(f, x):
    x.requires_grad_(True)
    y = f(x).sum()
    first = torch.autograd.grad(y, x, retain_graph=True)[0]  # <- here
    second = torch.autograd.grad(first.sum(), x)[0]
    return second


@slip(
    "second_derivative", cause="The first derivative is still in x.grad when the second is added."
)
def second_added_to_first(f, x):
    x = x.clone().requires_grad_()
    f(x).sum().backward(create_graph=True)
    dy = x.grad.clone()  # <- here
    dy.sum().backward()  # <- here
    return x.grad


@slip("evaluate", cause="Turns grad mode on afterwards, whatever it was before.")
def evaluate_always_reenables(f, x):
    torch.set_grad_enabled(False)
    try:
        result = f(x)
    finally:
        torch.set_grad_enabled(True)  # <- here
    return result


@slip("evaluate", cause="no_grad lacks its call brackets.")
def evaluate_no_brackets(f, x):
    with torch.no_grad:  # <- here
        y = f(x)
    return y
