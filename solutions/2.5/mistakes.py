"""Wrong answers to 2.5, each with a fragment of the diagnosis that it must get."""

import torch

from grader import mistake


def squares(prediction, target):
    if prediction.shape != target.shape:
        raise ValueError("unequal shapes")
    return (prediction - target) ** 2


@mistake("mse_loss", says="sum of the squares")
def summed(prediction, target):
    return squares(prediction, target).sum()


@mistake("mse_loss", says="not of rows")
def divided_by_the_rows(prediction, target):
    return squares(prediction, target).sum() / len(torch.atleast_1d(target))


@mistake("mse_loss", says="cut the graph")
def graph_cut(prediction, target):
    return target.new_tensor(squares(prediction, target).mean().item())


@mistake("mse_loss", says="nothing was raised")
def broadcasts(prediction, target):
    return ((prediction - target) ** 2).mean()


@mistake("mse_loss", says="torch was left to complain")
def compares_only_the_ranks(prediction, target):
    if prediction.ndim != target.ndim:
        raise ValueError("unequal shapes")
    return ((prediction - target) ** 2).mean()


def optimize(loss, start, lr, steps, clear=True):
    params = [tensor.clone().requires_grad_() for tensor in start]
    optimizer = torch.optim.SGD(params, lr)
    for _ in range(steps):
        if clear:
            optimizer.zero_grad()
        loss(*params).backward()
        optimizer.step()
    return params


@mistake(
    "fit_with_optimizer",
    says="Steps 0 and 1 are right, and step 2 is the first that is wrong. The first gradient",
)
def no_zero_grad(x, y, w, b, lr, steps):
    return optimize(lambda w, b: squares(x @ w + b, y).mean(), (w, b), lr, steps, clear=False)


@mistake("fit_with_optimizer", says="fits half the sum")
def still_half_the_sum(x, y, w, b, lr, steps):
    return optimize(lambda w, b: squares(x @ w + b, y).sum() / 2, (w, b), lr, steps)


@mistake("fit_with_optimizer", says="n times too short")
def divided_by_n_twice(x, y, w, b, lr, steps):
    return optimize(lambda w, b: squares(x @ w + b, y).mean() / len(x), (w, b), lr, steps)


@mistake("fit_with_optimizer", says="broadcasts to (n, n)")
def flat_predictions(x, y, w, b, lr, steps):
    return optimize(lambda w, b: (((x @ w + b)[:, 0] - y) ** 2).mean(), (w, b), lr, steps)


@mistake("fit_with_optimizer", says="No optimizer")
def updates_by_hand(x, y, w, b, lr, steps):
    for _ in range(steps):
        errors = (x @ w + b - y) * 2 / len(x)
        w, b = w - lr * x.T @ errors, b - lr * errors.sum(0)
    return w, b


class RightSGD:
    """Each wrong optimizer below replaces one method of this."""

    def __init__(self, params, lr, momentum=0.0):
        self.params, self.lr, self.momentum, self.v = list(params), lr, momentum, {}

    def gradient(self, p):
        return p.grad

    def velocity(self, p, grad):
        self.v[p] = self.momentum * self.v.get(p, 0) + grad
        return self.v[p]

    def step(self):
        for p in self.params:
            if (grad := self.gradient(p)) is not None:
                p.data -= self.lr * self.velocity(p, grad)

    def zero_grad(self):
        for p in self.params:
            p.grad = None


@mistake("SGD", says="step 2 is the first that is wrong. The move has no momentum")
class VelocityNotStored(RightSGD):
    def velocity(self, p, grad):
        return self.momentum * self.v.get(p, 0) + grad


@mistake("SGD", says="Steps 0 to 2 are right, and step 3 is the first that is wrong. Only the last")
class StoresTheGradient(RightSGD):
    def velocity(self, p, grad):
        previous, self.v[p] = self.v.get(p, 0), grad
        return self.momentum * previous + grad


@mistake("SGD", says="scaled by 1 - momentum")
class MovingAverage(RightSGD):
    def velocity(self, p, grad):
        return super().velocity(p, (1 - self.momentum) * grad)


@mistake("SGD", says="read only once")
class GeneratorUsedUp(RightSGD):
    def __init__(self, params, lr, momentum=0.0):
        super().__init__(params, lr, momentum)
        self.params = params


@mistake("SGD", says="coasted on")
class MissingGradientIsZero(RightSGD):
    def gradient(self, p):
        return torch.zeros_like(p) if p.grad is None else p.grad


@mistake("SGD", says="zero_grad() has to allow for that")
class ZeroesAMissingGradient(RightSGD):
    def zero_grad(self):
        for p in self.params:
            p.grad.zero_()


def fit_line(x, y, lr, steps):
    w = b = 0.0
    for _ in range(steps):
        errors = w * x + b - y
        w, b = w - 2 * lr * (errors * x).mean(), b - 2 * lr * errors.mean()
    return w, b


def standardized(x):
    return (x - x.mean()) / x.std()


@mistake("calibrate", says="diverged")
def unscaled_with_long_steps(readings, celsius):
    return fit_line(readings, celsius, 0.01, 100)


@mistake("calibrate", says="crawls")
def unscaled_with_short_steps(readings, celsius):
    return fit_line(readings, celsius, 1e-4, 200)


@mistake("calibrate", says="diverged")
def scaled_for_one_thermometer(readings, celsius):
    w, b = fit_line((readings - 50) / 20, celsius, 0.3, 50)
    return w / 20, b - w * 50 / 20


@mistake("calibrate", says="Convert it back")
def never_converted_back(readings, celsius):
    return fit_line(standardized(readings), celsius, 0.3, 50)


@mistake("calibrate", says="offset is that of the centred")
def only_the_slope_converted(readings, celsius):
    w, b = fit_line(standardized(readings), celsius, 0.3, 50)
    return w / readings.std(), b


# These are right on kind inputs, and wrong on awkward ones.


@mistake("mse_loss", says="nothing was raised")
def lets_a_scalar_broadcast(prediction, target):
    return squares(prediction, target if target.ndim else target.expand_as(prediction)).mean()


@mistake("fit_with_optimizer", says="fails over 12")
def slows_down_later(x, y, w, b, lr, steps):
    def loss(w, b):
        return squares(x @ w + b, y).mean()

    early = [p.detach() for p in optimize(loss, (w, b), lr, min(steps, 8))]
    return optimize(loss, early, lr / 2, steps - 8)


@mistake("SGD", says="not a missing one")
class ZerosAreMissing(RightSGD):
    def gradient(self, p):
        return p.grad if p.grad is not None and p.grad.count_nonzero() else None


@mistake("SGD", says="step() changed a .grad")
class VelocityInTheGradient(RightSGD):
    def velocity(self, p, grad):
        return grad.copy_(super().velocity(p, grad))


@mistake("calibrate", says="The line is flat")
def column_against_a_vector(readings, celsius):
    w, b = fit_line(standardized(readings)[:, None], celsius, 0.3, 50)
    return w / readings.std(), b - w * readings.mean() / readings.std()


@mistake("calibrate", says="subtracts the means before")
def normal_equations_in_float32(readings, celsius):
    n, total = len(readings), readings.sum()
    slope = (n * readings @ celsius - total * celsius.sum()) / (n * readings @ readings - total**2)
    return slope, (celsius.sum() - slope * total) / n
