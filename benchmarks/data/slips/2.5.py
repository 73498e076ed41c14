"""Made-up slips in 2.5, written from the docstrings alone, and model-labelled."""

import torch


@slip("mse_loss", cause="Divides by the number of rows instead of elements.")
def mse_divides_by_len(prediction, target):
    if prediction.shape != target.shape:
        raise ValueError("shapes differ")
    squared = (prediction - target) ** 2
    n = len(prediction)  # <- here
    return squared.sum() / n


@slip("mse_loss", cause="Compares the size methods without calling them.")
def mse_compares_methods(prediction, target):
    if prediction.size != target.size:  # <- here
        raise ValueError("prediction and target must have the same shape")
    diff = prediction - target
    return torch.mean(diff * diff)


@slip("mse_loss", cause="Uses ^ for a power.")
def mse_caret(prediction, target):
    if not prediction.shape == target.shape:
        raise ValueError("wrong shape")
    errors = (prediction - target) ^ 2  # <- here
    return errors.mean()


@slip("fit_with_optimizer", cause="Never calls zero_grad.")
def optimizer_fit_no_zero_grad(x, y, w, b, lr, steps):
    w = w.clone().requires_grad_(True)
    b = b.clone().requires_grad_(True)
    optimizer = torch.optim.SGD([w, b], lr=lr)
    criterion = torch.nn.MSELoss()
    for i in range(steps):
        loss = criterion(x @ w + b, y)  # <- here
        loss.backward()  # <- here
        optimizer.step()
    return w, b


@slip("fit_with_optimizer", cause="Clears the gradients between backward and step.")
def optimizer_fit_clears_before_step(x, y, w, b, lr, steps):
    weight = torch.nn.Parameter(w.clone())
    bias = torch.nn.Parameter(b.clone())
    opt = torch.optim.SGD([weight, bias], lr=lr)
    for _ in range(steps):
        out = x @ weight + bias
        loss = ((out - y) ** 2).mean()
        loss.backward()
        opt.zero_grad()  # <- here
        opt.step()
    return weight.detach(), bias.detach()


@slip("fit_with_optimizer", cause="Passes the tensors to the constructor of MSELoss.")
def optimizer_fit_loss_class(x, y, w, b, lr, steps):
    w1 = w.clone().requires_grad_()
    b1 = b.clone().requires_grad_()
    sgd = torch.optim.SGD([w1, b1], lr)
    for step in range(steps):
        sgd.zero_grad()
        y_pred = torch.matmul(x, w1) + b1
        loss = torch.nn.MSELoss(y_pred, y)  # <- here
        loss.backward()
        sgd.step()
    return w1, b1


@slip("SGD", cause="Keeps a generator, which making the velocities uses up.")
class SGDSpentGenerator:
    def __init__(self, params, lr, momentum=0.0):
        self.params = params  # <- here
        self.lr = lr
        self.momentum = momentum
        self.vs = [torch.zeros_like(p) for p in self.params]

    def step(self):
        with torch.no_grad():
            for i, p in enumerate(self.params):
                if p.grad is not None:
                    self.vs[i] = self.momentum * self.vs[i] + p.grad
                    p -= self.lr * self.vs[i]

    def zero_grad(self):
        for p in self.params:
            p.grad = None


@slip("SGD", cause="The new velocity is never stored.")
class SGDForgetsVelocity:
    def __init__(self, params, lr, momentum=0.0):
        self.params = list(params)
        self.lr = lr
        self.momentum = momentum
        self.velocities = []
        for p in self.params:
            self.velocities.append(torch.zeros_like(p))

    def step(self):
        for p, v in zip(self.params, self.velocities):
            if p.grad is None:
                continue
            v = self.momentum * v + p.grad  # <- here
            p.data -= self.lr * v

    def zero_grad(self):
        for p in self.params:
            if p.grad is not None:
                p.grad.zero_()


@slip("SGD", cause="zero_grad does not allow for a gradient that is None.")
class SGDZeroesNone:
    def __init__(self, params, lr, momentum=0.0):
        self.ps = [p for p in params]
        self.lr = lr
        self.mu = momentum
        self.v = [0] * len(self.ps)

    @torch.no_grad()
    def step(self):
        for i in range(len(self.ps)):
            p = self.ps[i]
            if p.grad is not None:
                self.v[i] = self.mu * self.v[i] + p.grad
                p.sub_(self.lr * self.v[i])

    def zero_grad(self):
        for p in self.ps:
            p.grad.zero_()  # <- here


@slip("SGD", cause="Leaves self. off an attribute.")
class SGDMissingSelf:
    def __init__(self, params, lr, momentum=0.0):
        self.parameters = list(params)
        self.lr = lr
        self.momentum = momentum
        self.velocity = {p: torch.zeros_like(p) for p in self.parameters}

    def step(self):
        with torch.no_grad():
            for p in self.parameters:
                if p.grad is None:
                    continue
                self.velocity[p] = momentum * self.velocity[p] + p.grad  # <- here
                p -= self.lr * self.velocity[p]

    def zero_grad(self):
        for p in self.parameters:
            p.grad = None


@slip("SGD", cause="Moves by the gradient instead of the velocity.")
class SGDMovesByGradient:
    def __init__(self, params, lr, momentum=0.0):
        self.params = list(params)
        self.rate = lr
        self.beta = momentum
        self.speed = [torch.zeros_like(p) for p in self.params]

    def step(self):
        with torch.no_grad():
            for p, v in zip(self.params, self.speed):
                if p.grad is not None:
                    v *= self.beta
                    v += p.grad
                    p -= self.rate * p.grad  # <- here

    def zero_grad(self):
        for p in self.params:
            p.grad = None


@slip("calibrate", cause="Descends on the raw readings without scaling them, and diverges.")
def calibrate_unscaled(readings, celsius):
    slope = torch.zeros(1, requires_grad=True)
    offset = torch.zeros(1, requires_grad=True)
    opt = torch.optim.SGD([slope, offset], lr=0.01)  # <- here
    for i in range(2000):
        opt.zero_grad()
        loss = ((slope * readings + offset - celsius) ** 2).mean()  # <- here
        loss.backward()
        opt.step()
    return slope.item(), offset.item()


@slip("calibrate", cause="Converts the offset back without undoing the centring of the readings.")
def calibrate_offset_not_shifted(readings, celsius):
    mx, sx = readings.mean(), readings.std()
    my, sy = celsius.mean(), celsius.std()
    xs = (readings - mx) / sx
    ys = (celsius - my) / sy
    a = torch.tensor(0.0, requires_grad=True)
    c = torch.tensor(0.0, requires_grad=True)
    opt = torch.optim.SGD([a, c], lr=0.1)
    for _ in range(300):
        opt.zero_grad()
        loss = torch.mean((a * xs + c - ys) ** 2)
        loss.backward()
        opt.step()
    slope = a.item() * sy / sx
    offset = c.item() * sy + my  # <- here
    return slope, offset


@slip("calibrate", cause="A column of predictions broadcasts against the flat targets.")
def calibrate_column_against_flat(readings, celsius):
    mean = readings.double().mean().item()
    std = readings.double().std().item()
    X = ((readings.double() - mean) / std).reshape(-1, 1)
    y = celsius.double()  # <- here
    w = torch.zeros(1, 1, dtype=torch.float64, requires_grad=True)
    b = torch.zeros(1, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.SGD([w, b], lr=0.2)
    for epoch in range(200):
        loss = ((X @ w + b - y) ** 2).mean()  # <- here
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    slope = w.item() / std
    return slope, b.item() - slope * mean
