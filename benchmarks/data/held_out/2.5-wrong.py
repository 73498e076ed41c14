"""Made-up wrong answers to 2.5, written from the docstrings alone, and model-labelled."""

import torch

from grader import mistake


@mistake("mse_loss", says="It compares sizes, not shapes, so (3, 1) and (3,) pass.")
def mse_loss_checks_numel(prediction, target):
    if prediction.numel() != target.numel():
        raise ValueError("shapes differ")
    return (prediction - target).square().mean()


@mistake("mse_loss", says="No gradient flows to a tracked target.")
def mse_loss_detached_target(prediction, target):
    if prediction.shape != target.shape:
        raise ValueError("shapes differ")
    return (prediction - target.detach()).square().mean()


@mistake("mse_loss", says="It divides by the number of rows, which is wrong for shape (2, 3).")
def mse_loss_by_rows(prediction, target):
    if prediction.shape != target.shape:
        raise ValueError("shapes differ")
    return (prediction - target).square().sum() / len(torch.atleast_1d(target))


@mistake(
    "fit_with_optimizer",
    says="The squeezed prediction broadcasts against y when n is above 1.",
)
def fit_with_optimizer_squeezed_prediction(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    optimizer = torch.optim.SGD([w, b], lr=lr)
    for _ in range(steps):
        optimizer.zero_grad()
        ((x @ w + b).squeeze() - y).square().mean().backward()
        optimizer.step()
    return w, b


@mistake(
    "fit_with_optimizer",
    says="nn.Parameter shares memory, so one step changes the caller's w and b.",
)
def fit_with_optimizer_shared_parameters(x, y, w, b, lr, steps):
    w, b = torch.nn.Parameter(w), torch.nn.Parameter(b)
    optimizer = torch.optim.SGD([w, b], lr=lr)
    for _ in range(steps):
        optimizer.zero_grad()
        (x @ w + b - y).square().mean().backward()
        optimizer.step()
    return w, b


@mistake(
    "fit_with_optimizer",
    says="The optimizer only clears gradients and makes no update, for any input.",
)
def fit_with_optimizer_only_clears(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    optimizer = torch.optim.SGD([w, b], lr=lr)
    for _ in range(steps):
        optimizer.zero_grad()
        (x @ w + b - y).square().mean().backward()
        w.data -= lr * w.grad
        b.data -= lr * b.grad
    return w, b


@mistake("SGD", says="The first velocity is p.grad itself, so a second step changes .grad.")
class SGDAliasedVelocity:
    def __init__(self, params, lr, momentum=0.0):
        self.params, self.lr, self.momentum, self.v = list(params), lr, momentum, {}

    @torch.no_grad()
    def step(self):
        for p in self.params:
            if p.grad is None:
                continue
            if p in self.v:
                self.v[p].mul_(self.momentum).add_(p.grad)
            else:
                self.v[p] = p.grad
            p -= self.lr * self.v[p]

    def zero_grad(self):
        for p in self.params:
            p.grad = None


@mistake("SGD", says="The velocity decays on a step where .grad is None.")
class SGDDecaysWhenSkipped:
    def __init__(self, params, lr, momentum=0.0):
        self.pairs = [(p, torch.zeros_like(p)) for p in params]
        self.lr, self.momentum = lr, momentum

    @torch.no_grad()
    def step(self):
        for p, v in self.pairs:
            v *= self.momentum
            if p.grad is not None:
                v += p.grad
                p -= self.lr * v

    def zero_grad(self):
        for p, _ in self.pairs:
            p.grad = None


@mistake("SGD", says="A gradient of zeros is skipped, though momentum should move p.")
class SGDSkipsZeroGradient:
    def __init__(self, params, lr, momentum=0.0):
        self.pairs = [(p, torch.zeros_like(p)) for p in params]
        self.lr, self.momentum = lr, momentum

    @torch.no_grad()
    def step(self):
        for p, v in self.pairs:
            if p.grad is not None and p.grad.any():
                p -= self.lr * v.mul_(self.momentum).add_(p.grad)

    def zero_grad(self):
        for p, _ in self.pairs:
            p.grad = None


@mistake("SGD", says="The velocity is float32, so float64 parameters lose digits.")
class SGDFloat32Velocity:
    def __init__(self, params, lr, momentum=0.0):
        self.pairs = [(p, torch.zeros(p.shape, device=p.device)) for p in params]
        self.lr, self.momentum = lr, momentum

    @torch.no_grad()
    def step(self):
        for p, v in self.pairs:
            if p.grad is not None:
                p -= self.lr * v.mul_(self.momentum).add_(p.grad)

    def zero_grad(self):
        for p, _ in self.pairs:
            p.grad = None


@mistake("calibrate", says="Raw float32 moments cancel for readings near 10000.")
def calibrate_raw_moments(readings, celsius):
    x, y = readings, celsius
    slope = ((x * y).mean() - x.mean() * y.mean()) / ((x * x).mean() - x.mean() ** 2)
    return slope, y.mean() - slope * x.mean()


@mistake("calibrate", says="It leaves out the correlation, which is wrong for noisy data.")
def calibrate_ratio_of_spreads(readings, celsius):
    x, y = readings.double(), celsius.double()
    slope = ((x - x.mean()) * (y - y.mean())).sum().sign() * y.std() / x.std()
    return slope, y.mean() - slope * x.mean()


@mistake("calibrate", says="It adds 1e-12 to the variance, which is wrong for readings near 1e-7.")
def calibrate_epsilon(readings, celsius):
    x, y = readings.double(), celsius.double()
    slope = ((x - x.mean()) * (y - y.mean())).mean() / (x.var(correction=0) + 1e-12)
    return slope, y.mean() - slope * x.mean()


@mistake("calibrate", says="It uses the forbidden pinv as the method pinverse, for any input.")
def calibrate_by_pinverse(readings, celsius):
    x, y = readings.double(), celsius.double()
    slope = ((x - x.mean())[:, None].pinverse() @ (y - y.mean())).item()
    return slope, (y.mean() - slope * x.mean()).item()
