"""Made-up right answers to 2.5, written from its stub and handout, and model-labelled."""

import collections
import statistics

import torch

from grader import alternative


@alternative("mse_loss")
def by_dot(prediction, target):
    if not prediction.is_same_size(target):
        raise ValueError(f"{prediction.shape} is not {target.shape}")
    errors = (target - prediction).reshape(-1)
    return errors.dot(errors) / len(errors)


@alternative("mse_loss")
def by_distance(prediction, target):
    if list(prediction.shape) != list(target.shape):
        raise ValueError
    return torch.dist(prediction, target) ** 2 / target.numel()


@alternative("fit_with_optimizer")
def with_a_closure(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    optimizer = torch.optim.SGD([{"params": w}, {"params": b}], lr=lr)

    def closure():
        optimizer.zero_grad(set_to_none=False)
        loss = (y - x.mm(w) - b).square().mean()
        loss.backward()
        return loss

    for _ in range(steps):
        optimizer.step(closure)
    return w, b


@alternative("fit_with_optimizer")
def one_parameter(x, y, w, b, lr, steps):
    both = torch.cat([w, b.view(1, 1)]).requires_grad_()
    padded = torch.nn.functional.pad(x, (0, 1), value=1.0)
    optimizer = torch.optim.SGD([both], lr)
    for _ in range(steps):
        (both.grad,) = torch.autograd.grad(torch.nn.MSELoss()(padded @ both, y), both)
        optimizer.step()
    return both[:-1], both[-1]


@alternative("SGD")
class Subclass(torch.optim.Optimizer):
    def __init__(self, params, lr, momentum=0.0):
        super().__init__(params, {"lr": lr, "momentum": momentum})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                if p.grad is not None:
                    state = self.state[p]
                    state["v"] = state.get("v", 0) * group["momentum"] + p.grad
                    p.sub_(state["v"] * group["lr"])


@alternative("SGD")
class KeepsMoves:
    def __init__(self, params, lr, momentum=0.0):
        self.params, self.lr, self.momentum = tuple(params), lr, momentum
        self.moves = collections.defaultdict(float)

    def step(self):
        for p in self.params:
            if p.grad is not None:
                self.moves[id(p)] = self.momentum * self.moves[id(p)] - self.lr * p.grad
                p.detach().add_(self.moves[id(p)])

    def zero_grad(self):
        for p in self.params:
            p.grad = torch.zeros_like(p)


@alternative("calibrate")
def by_correlation(readings, celsius):
    x, y = readings.tolist(), celsius.tolist()
    slope = statistics.correlation(x, y) * statistics.stdev(y) / statistics.stdev(x)
    return slope, statistics.fmean(y) - slope * statistics.fmean(x)


@alternative("calibrate")
def by_momentum(readings, celsius):
    x_spread, x_mean = torch.std_mean(readings.double())
    y_spread, y_mean = torch.std_mean(celsius.double())
    x, y = (readings.double() - x_mean) / x_spread, (celsius.double() - y_mean) / y_spread
    gain = x.new_zeros(1, requires_grad=True)
    optimizer = torch.optim.SGD([gain], lr=0.2, momentum=0.5)
    for _ in range(150):
        optimizer.zero_grad()
        (gain * x - y).square().mean().backward()
        optimizer.step()
    slope = gain.detach() * y_spread / x_spread
    return slope, y_mean - slope * x_mean
