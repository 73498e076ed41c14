"""Made-up right answers to 2.5, written from the docstrings alone, and model-labelled."""

import math

import torch

from grader import alternative


@alternative("mse_loss")
def mse_loss_dot(prediction, target):
    if tuple(prediction.shape) != tuple(target.shape):
        raise ValueError("shapes differ")
    error = (target - prediction).reshape(-1)
    return error.dot(error) / len(error)


@alternative("mse_loss")
def mse_loss_power_in_place(prediction, target):
    if not prediction.is_same_size(target):
        raise ValueError(f"{prediction.shape} is not {target.shape}")
    return torch.sub(prediction, target).pow_(2).mean()


@alternative("fit_with_optimizer")
def fit_with_optimizer_closure(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    optimizer = torch.optim.SGD([{"params": [w]}, {"params": [b]}], lr=lr)

    def closure():
        optimizer.zero_grad()
        loss = torch.nn.MSELoss()(x @ w + b, y)
        loss.backward()
        return loss

    for _ in range(steps):
        optimizer.step(closure)
    return w, b


@alternative("fit_with_optimizer")
def fit_with_optimizer_linear_layer(x, y, w, b, lr, steps):
    layer = torch.nn.Linear(len(w), 1, dtype=w.dtype, device=w.device)
    layer.load_state_dict({"weight": w.T, "bias": b})
    optimizer = torch.optim.SGD(layer.parameters(), lr)
    for _ in range(steps):
        (layer(x) - y).square().mean().backward()
        optimizer.step()
        layer.zero_grad()
    return layer.weight.detach().T, layer.bias.detach()


@alternative("fit_with_optimizer")
def fit_with_optimizer_assigned_gradients(x, y, w, b, lr, steps):
    w, b = w.clone(), b.clone()
    optimizer = torch.optim.SGD([w, b], lr=lr)
    for _ in range(steps):
        error = 2 * (x @ w + b - y) / len(x)
        w.grad, b.grad = x.T @ error, error.sum(0)
        optimizer.step()
    return w, b


@alternative("SGD")
class SGDScaledVelocity:
    def __init__(self, params, lr, momentum=0.0):
        self.moves = dict.fromkeys(params, 0.0)
        self.lr, self.momentum = lr, momentum

    def step(self):
        for p, move in self.moves.items():
            if p.grad is not None:
                self.moves[p] = self.momentum * move - self.lr * p.grad.detach()
                p.data.add_(self.moves[p])

    def zero_grad(self):
        for p in self.moves:
            if p.grad is not None:
                p.grad.zero_()


@alternative("SGD")
class SGDOptimizerSubclass(torch.optim.Optimizer):
    def __init__(self, params, lr, momentum=0.0):
        super().__init__(params, {"lr": lr, "momentum": momentum})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                if p.grad is not None:
                    v = self.state[p].setdefault("v", torch.zeros_like(p))
                    p.sub_(v.mul_(group["momentum"]).add_(p.grad), alpha=group["lr"])


@alternative("calibrate")
def calibrate_python_sums(readings, celsius):
    xs, ys = readings.tolist(), celsius.tolist()
    mx, my = math.fsum(xs) / len(xs), math.fsum(ys) / len(ys)
    top = math.fsum((x - mx) * (y - my) for x, y in zip(xs, ys))
    slope = top / math.fsum((x - mx) ** 2 for x in xs)
    return slope, my - slope * mx


@alternative("calibrate")
def calibrate_scaled_descent(readings, celsius):
    x, y = readings.double(), celsius.double()
    z, target = (x - x.mean()) / x.std(correction=0), y - y.mean()
    gain = z.new_zeros(1, requires_grad=True)
    optimizer = torch.optim.SGD([gain], lr=0.25)
    for _ in range(80):
        optimizer.zero_grad()
        (gain * z - target).square().mean().backward()
        optimizer.step()
    slope = gain.detach() / x.std(correction=0)
    return slope, y.mean() - slope * x.mean()


@alternative("calibrate")
def calibrate_covariance(readings, celsius):
    both = torch.stack([readings.double(), celsius.double()])
    cov = torch.cov(both)
    slope = cov[0, 1] / cov[0, 0]
    return slope, both[1].mean() - slope * both[0].mean()
