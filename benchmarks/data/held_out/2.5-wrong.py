"""Made-up wrong answers to 2.5, written from its stub and handout, and model-labelled."""

import torch

from grader import mistake


@mistake("mse_loss", says="it compares the numbers of elements, not the shapes")
def compares_numel(prediction, target):
    if prediction.numel() != target.numel():
        raise ValueError("The shapes differ.")
    return (prediction - target).square().mean()


@mistake("mse_loss", says="zip misses an extra axis")
def zips_shapes(prediction, target):
    for m, n in zip(prediction.shape, target.shape):
        if m != n:
            raise ValueError("The shapes differ.")
    return torch.mean((prediction - target) ** 2)


@mistake("mse_loss", says="the gradient of the root is NaN at a perfect prediction")
def squares_a_root(prediction, target):
    if prediction.shape != target.shape:
        raise ValueError("The shapes differ.")
    distance = ((prediction - target) ** 2).sum().sqrt()
    return distance**2 / target.numel()


@mistake("mse_loss", says="no gradient flows to the target")
def detaches_target(prediction, target):
    if prediction.size() != target.size():
        raise ValueError("The shapes differ.")
    return (prediction - target.detach()).pow(2).mean()


@mistake("fit_with_optimizer", says="it clears the gradients before the step")
def clears_too_soon(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    optimizer = torch.optim.SGD([w, b], lr=lr)
    for _ in range(steps):
        ((x @ w + b - y) ** 2).mean().backward()
        optimizer.zero_grad()
        optimizer.step()
    return w, b


@mistake("fit_with_optimizer", says="a Parameter shares the memory of its tensor")
def wraps_inputs(x, y, w, b, lr, steps):
    w, b = torch.nn.Parameter(w), torch.nn.Parameter(b)
    optimizer = torch.optim.SGD([w, b], lr=lr)
    for _ in range(steps):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(x @ w + b, y).backward()
        optimizer.step()
    return w.detach(), b.detach()


@mistake("fit_with_optimizer", says="it returns w as the layer keeps it, transposed")
def layer_weight(x, y, w, b, lr, steps):
    layer = torch.nn.Linear(len(w), 1)
    layer.weight.data, layer.bias.data = w.T.clone(), b.clone()
    optimizer = torch.optim.SGD(layer.parameters(), lr=lr)
    for _ in range(steps):
        optimizer.zero_grad()
        torch.nn.MSELoss()(layer(x), y).backward()
        optimizer.step()
    return layer.weight, layer.bias


@mistake("SGD", says="the first velocity is .grad itself")
class VelocityIsGrad:
    def __init__(self, params, lr, momentum=0.0):
        self.params, self.lr, self.momentum, self.velocity = list(params), lr, momentum, {}

    @torch.no_grad()
    def step(self):
        for p in self.params:
            if p.grad is None:
                continue
            if p in self.velocity:
                self.velocity[p].mul_(self.momentum).add_(p.grad)
            else:
                self.velocity[p] = p.grad
            p -= self.lr * self.velocity[p]

    def zero_grad(self):
        for p in self.params:
            p.grad = None


@mistake("SGD", says="a skipped parameter shifts the velocities of the rest")
class ShiftedVelocities:
    def __init__(self, params, lr, momentum=0.0):
        self.params, self.lr, self.momentum = [*params], lr, momentum
        self.velocities = [0] * len(self.params)

    def step(self):
        for i, p in enumerate(p for p in self.params if p.grad is not None):
            self.velocities[i] = self.momentum * self.velocities[i] + p.grad
            p.data -= self.lr * self.velocities[i]

    def zero_grad(self):
        for p in self.params:
            if p.grad is not None:
                p.grad.zero_()


@mistake("SGD", says="all optimizers share one list of velocities")
class SharedVelocities:
    velocities = []

    def __init__(self, params, lr, momentum=0.0):
        self.params, self.lr, self.momentum = list(params), lr, momentum
        for p in self.params:
            self.velocities.append(torch.zeros_like(p))

    def step(self):
        for p, velocity in zip(self.params, self.velocities):
            if p.grad is not None:
                velocity.mul_(self.momentum).add_(p.grad)
                p.data.sub_(self.lr * velocity)

    def zero_grad(self):
        for p in self.params:
            p.grad = None


@mistake("SGD", says="it skips a gradient of zeros too")
class SkipsZeros:
    def __init__(self, params, lr, momentum=0.0):
        self.velocity = {p: torch.zeros_like(p) for p in params}
        self.lr, self.momentum = lr, momentum

    def step(self):
        for p, velocity in self.velocity.items():
            if p.grad is not None and p.grad.any():
                velocity.copy_(self.momentum * velocity + p.grad)
                p.data -= self.lr * velocity

    def zero_grad(self):
        for p in self.velocity:
            p.grad = None


@mistake("calibrate", says="the covariance is biased, and the variance is not")
def mixed_estimates(readings, celsius):
    x, y = readings.double(), celsius.double()
    slope = ((x - x.mean()) * (y - y.mean())).mean() / x.var()
    return slope, y.mean() - slope * x.mean()


@mistake("calibrate", says="raw sums cancel in float32, far from 0")
def raw_sums(readings, celsius):
    n, x, y = len(readings), readings, celsius
    slope = (n * (x * y).sum() - x.sum() * y.sum()) / (n * (x * x).sum() - x.sum() ** 2)
    return slope.item(), ((y.sum() - slope * x.sum()) / n).item()


@mistake("calibrate", says="it scales the readings, and does not centre them")
def scales_by_largest(readings, celsius):
    scale = readings.abs().max().item()
    x, y, slope, offset = readings.double() / scale, celsius.double(), 0.0, 0.0
    for _ in range(2000):
        errors = slope * x + offset - y
        slope -= 0.5 * (errors * x).mean().item()
        offset -= 0.5 * errors.mean().item()
    return slope / scale, offset


@mistake("calibrate", says="it rounds to four places")
def rounds(readings, celsius):
    x, y = readings.double(), celsius.double()
    slope = (torch.cov(torch.stack([x, y]))[0, 1] / x.var()).item()
    return round(slope, 4), round((y.mean() - slope * x.mean()).item(), 4)
