import torch


@slip("mse_loss", cause="squares after the mean")
def squares_late(prediction, target):
    if prediction.shape != target.shape:
        raise ValueError("the shapes differ")
    difference = prediction - target
    return difference.mean() ** 2  # <- here


@slip("mse_loss", cause="the error is made and not raised")
def not_raised(prediction, target):
    if prediction.shape != target.shape:
        ValueError("the shapes differ")  # <- here
    return ((prediction - target) ** 2).mean()


@slip("mse_loss", cause="divides by the rows, not by the elements")
def by_rows(prediction, target):
    if prediction.shape != target.shape:
        raise ValueError("the shapes differ")
    total = ((prediction - target) ** 2).sum()
    return total / len(target)  # <- here


@slip("fit_with_optimizer", cause="the optimizer holds the caller's tensors, not the copies")
def old_tensors(x, y, w, b, lr, steps):
    weight, bias = w.clone().requires_grad_(), b.clone().requires_grad_()
    optimizer = torch.optim.SGD([w, b], lr=lr)  # <- here
    for _ in range(steps):
        optimizer.zero_grad()
        ((x @ weight + bias - y) ** 2).mean().backward()
        optimizer.step()
    return weight, bias


@slip("fit_with_optimizer", cause="zero_grad is missing")
def never_clears(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    optimizer = torch.optim.SGD([w, b], lr=lr)
    for _ in range(steps):  # <- here
        loss = ((x @ w + b - y) ** 2).mean()
        loss.backward()  # <- here
        optimizer.step()  # <- here
    return w, b


@slip("fit_with_optimizer", cause="the learning rate is hard-coded")
def fixed_rate(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    optimizer = torch.optim.SGD([w, b], lr=0.01)  # <- here
    for _ in range(steps):
        optimizer.zero_grad()
        ((x @ w + b - y) ** 2).mean().backward()
        optimizer.step()
    return w, b


@slip("SGD", cause="a generator of parameters is used up")
class UsedUp:
    def __init__(self, params, lr, momentum=0.0):
        self.params = params  # <- here
        self.lr, self.momentum = lr, momentum
        self.velocity = [torch.zeros_like(p) for p in self.params]

    @torch.no_grad()
    def step(self):
        for p, v in zip(self.params, self.velocity):
            if p.grad is not None:
                v.mul_(self.momentum).add_(p.grad)
                p -= self.lr * v

    def zero_grad(self):
        for p in self.params:
            p.grad = None


@slip("SGD", cause="steps along the gradient, not the velocity")
class NoVelocity:
    def __init__(self, params, lr, momentum=0.0):
        self.params = list(params)
        self.lr, self.momentum = lr, momentum
        self.velocity = [torch.zeros_like(p) for p in self.params]

    def step(self):
        for i, p in enumerate(self.params):
            if p.grad is not None:
                self.velocity[i] = self.momentum * self.velocity[i] + p.grad
                p.data -= self.lr * p.grad  # <- here

    def zero_grad(self):
        for p in self.params:
            p.grad = None


@slip("SGD", cause="the velocity starts at one")
class StartsMoving:
    def __init__(self, params, lr, momentum=0.0):
        self.params = list(params)
        self.lr, self.momentum = lr, momentum
        self.velocity = [torch.ones_like(p) for p in self.params]  # <- here

    def step(self):
        for i, p in enumerate(self.params):
            if p.grad is not None:
                self.velocity[i] = self.momentum * self.velocity[i] + p.grad
                p.data -= self.lr * self.velocity[i]

    def zero_grad(self):
        for p in self.params:
            p.grad = None


@slip("calibrate", cause="the offset's correction has the wrong sign")
def wrong_offset(readings, celsius):
    mean, spread = readings.mean(), readings.std()
    z = (readings - mean) / spread
    w = torch.zeros((), dtype=z.dtype, requires_grad=True)
    b = torch.zeros((), dtype=z.dtype, requires_grad=True)
    optimizer = torch.optim.SGD([w, b], lr=0.1)
    for _ in range(200):
        optimizer.zero_grad()
        ((w * z + b - celsius) ** 2).mean().backward()
        optimizer.step()
    slope = w.item() / spread.item()
    offset = b.item() + slope * mean.item()  # <- here
    return slope, offset


@slip("calibrate", cause="the slope is not scaled back")
def scaled_slope(readings, celsius):
    mean, spread = readings.mean(), readings.std()
    z = (readings - mean) / spread
    w = b = 0.0
    for _ in range(200):
        error = w * z + b - celsius
        w -= 0.2 * (error * z).mean()
        b -= 0.2 * error.mean()
    slope = w  # <- here
    return slope, b - slope * mean


@slip("mse_loss", cause="the shapes are not checked")
def unchecked(prediction, target):
    error = prediction - target  # <- here
    return (error**2).mean()


@slip("fit_with_optimizer", cause="a misspelt method")
def misspelt(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    optimizer = torch.optim.SGD([w, b], lr=lr)
    for _ in range(steps):
        optimizer.zerograd()  # <- here
        ((x @ w + b - y) ** 2).mean().backward()
        optimizer.step()
    return w, b


@slip("SGD", cause="the velocity is made anew at each step")
class Forgets:
    def __init__(self, params, lr, momentum=0.0):
        self.params, self.lr, self.momentum = list(params), lr, momentum

    def step(self):
        for p in self.params:
            if p.grad is not None:
                v = torch.zeros_like(p)  # <- here
                v = self.momentum * v + p.grad
                p.data -= self.lr * v

    def zero_grad(self):
        for p in self.params:
            p.grad = None
