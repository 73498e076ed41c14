"""Public tests of 3.1."""

import pytest
import torch
from network.data import EPOCHS, spirals, training_batches
from torch import nn
from torch.nn import functional

from grader import assert_matches, diagnose, matches

ENOUGH = 0.9  # of new points must get the right label


def check_parameters(student, in_features, out_features):
    found = dict(student.Linear(in_features, out_features).named_parameters())
    assert found, "The layer has no parameters. Wrap each tensor in nn.Parameter."
    shapes = {name: tuple(parameter.shape) for name, parameter in found.items()}
    assert shapes.get("weight") != (in_features, out_features), (
        "The weight has one row for each input. It needs one for each output."
    )
    assert_matches(shapes, {"weight": (out_features, in_features), "bias": (out_features,)})
    assert len(found["weight"].unique()) > 1, (
        "The weights all start equal, so all the outputs would learn the same. Draw them at random."
    )


@pytest.mark.exercise("Linear.__init__")
def test_parameters(student):
    """The parameters are a random weight, (out, in), and a bias, (out,)."""
    check_parameters(student, 3, 2)


def check_forward(compare, device, *shape):
    layer = nn.Linear(shape[-1], 4, device=device)
    diagnose("The bias is not added.", lambda out: matches(out, x @ layer.weight.T))
    diagnose("x may have any number of leading axes, and mm takes just one.", raises="be a matrix")
    x = torch.randn(shape, device=device)
    compare("Linear.forward", layer, x, grad=True, also=[(x[0],), (torch.stack([x, -x]),)])


@pytest.mark.exercise("Linear.forward")
def test_forward(compare, device):
    """Gives nn.Linear's values and gradients, for any leading axes."""
    check_forward(compare, device, 2, 3)


def check_dropping(student, device, p):
    x = 1 + torch.rand(40, 250, device=device)
    layer = student.Dropout(p)
    first, second = layer(x), layer(x)
    dropped = first == 0
    share = dropped.float().mean()
    # The margins are ten standard deviations.
    assert abs(share - (1 - p)) > 0.05, "p is the share to drop, and not the share to keep."
    assert abs(share - p) < 0.05, f"It drops {share:.0%} of the elements, for p = {p}."
    diagnose("The elements that stay are not scaled.", lambda _: matches(first, x * ~dropped))
    assert_matches(first, torch.where(dropped, 0, x / (1 - p)))
    if p:
        assert not matches(first, second), "Two calls dropped the same elements."
        alike = (dropped == dropped[0]).all() or (dropped == dropped[:, :1]).all()
        assert not alike, "Whole rows or columns are dropped. Draw a number for each element."


def check_eval(student, device, p):
    x = torch.randn(9, 7, device=device)
    layer = student.Dropout(p)
    layer.eval()
    diagnose("In eval mode nothing may change. Look at self.training.", lambda y: not y.equal(x))
    assert_matches(layer(x), x)
    layer.train()
    assert not matches(layer(x), x), "Back in training mode, it drops nothing."


@pytest.mark.exercise("Dropout.forward", weight=2)
@pytest.mark.parametrize("p", [0.2, 0.0])
def test_dropping(student, device, p):
    """In training, drops a random share p, and scales the rest."""
    check_dropping(student, device, p)


@pytest.mark.exercise("Dropout.forward")
def test_eval(student, device):
    """In eval mode, changes nothing."""
    check_eval(student, device, 0.4)


@pytest.mark.exercise("Dropout.forward")
def test_dropout_gradient(probe, device):
    """Gradients flow to the elements that stay."""

    def observe(module, x):
        y = module.Dropout(0.5)(x.requires_grad_())
        y.sum().backward()
        return y, x.grad

    y, gradient = probe(observe, 1 + torch.rand(50, device=device))
    assert_matches(gradient, 2.0 * (y != 0))


def check_loss(compare, device, rows, classes, scale=1):
    logits = scale * torch.randn(rows, classes, device=device)
    labels = torch.arange(rows, device=device).flip(0) % classes
    diagnose(
        "exp overflowed, or log met 0. Work with logs throughout, as logsumexp does.",
        lambda loss: not loss.isfinite(),
    )
    mistakes = {
        "This is the sum over the rows. Take the mean.": lambda x, y: functional.cross_entropy(
            x, y, reduction="sum"
        ),
        "The softmax runs down the columns. It belongs along each row.": lambda x, y: (
            functional.nll_loss(x.log_softmax(0), y)
        ),
    }
    reference = functional.cross_entropy
    compare("cross_entropy", reference, logits, labels, grad=True, stable=True, mistakes=mistakes)


@pytest.mark.exercise("cross_entropy")
@pytest.mark.parametrize("scale", [1, 1000])
def test_loss(compare, device, scale):
    """Gives torch's values and gradients, also for large logits."""
    check_loss(compare, device, 4, 3, scale)


def accuracy(model, seed):
    points, labels = spirals(500, seed)
    model.eval()
    logits = model(points)
    assert_matches(tuple(logits.shape), (500, 2))
    return (logits.argmax(1) == labels).float().mean().item()


def load_weights(module):
    """Runs in the sandbox, the only place where a checkpoint is opened."""
    model = module.Classifier()
    model.load_state_dict(torch.load("weights.pt", map_location="cpu"))
    return model


def check_weights(probe, seed):
    again = "Train and save again, as the handout says."
    diagnose("There is no weights.pt yet. The handout says how to save it.", raises="No such file")
    diagnose(f"weights.pt does not fit your Classifier. {again}", raises="loading state_dict")
    right = accuracy(probe(load_weights), seed)
    assert right >= ENOUGH, f"With weights.pt, it labels {right:.0%} correctly. {again}"


def check_classifier(student, device, count):
    model = student.Classifier()
    assert model.state_dict(), "The model has no parameters. A list hides the layers in it."
    model.to(device)
    model.eval()
    points = 3 * torch.randn(count, 2, device=device)
    logits = model(points)
    assert_matches(tuple(logits.shape), (count, 2))
    # Halfway between two points, a linear model gives the mean of their logits.
    linear = matches(model((points + points.flip(0)) / 2), (logits + logits.flip(0)) / 2)
    assert not linear, "The model is linear. Put a non-linearity, such as ReLU, between its layers."


@pytest.mark.exercise("Classifier")
def test_classifier(student, device):
    """Has parameters, gives two logits for each point, and is not linear."""
    check_classifier(student, device, 40)


@pytest.mark.exercise("weights.pt")
def test_weights(probe):
    """With weights.pt, labels 90% of new points correctly."""
    check_weights(probe, seed=1)


def watch_training(module, batches, epochs, device):
    """Runs in the sandbox, and reports what `train` did to a small model."""
    model = nn.Linear(2, 2, device=device).eval()
    start = model.weight.detach().clone()
    modes, fresh, stale = [], [], []
    model.register_forward_pre_hook(lambda layer, _: modes.append(layer.training))
    model.weight.register_hook(lambda gradient: fresh.append(gradient.clone()))
    model.weight.register_post_accumulate_grad_hook(
        lambda weight: stale.append(not torch.allclose(weight.grad, fresh[-1]))
    )
    module.train(model, batches, epochs)
    return len(fresh), any(modes), any(stale), not model.weight.equal(start)


def check_steps(probe, device, batches, epochs):
    steps, training, stale, moved = probe(watch_training, batches, epochs, device)
    assert moved, "The model's weights did not change. Does the optimizer step?"
    assert steps == epochs * len(batches), (
        f"It computed {steps} gradients, for {epochs} epochs of {len(batches)} batches."
    )
    assert not stale, "Gradients pile up from batch to batch. Clear them before each backward()."
    assert training, "The model came in eval mode, and stayed in it. Call model.train()."


@pytest.fixture(scope="module")
def trained(student):
    """The student's model, trained once for all the tests that use it."""
    model = student.Classifier()
    student.train(model, training_batches(), EPOCHS)
    return model


def check_trained(model, seed):
    right = accuracy(model, seed)
    assert right >= ENOUGH, (
        f"After training it labels {right:.0%} correctly. Try another learning rate."
    )


@pytest.mark.exercise("train")
def test_steps(probe, device):
    """Takes one step for each batch, in training mode, on a fresh gradient."""
    check_steps(probe, device, training_batches()[:3], epochs=2)


@pytest.mark.exercise("train")
def test_learns(trained):
    """The trained model labels 90% of new points correctly."""
    check_trained(trained, seed=1)


@pytest.mark.exercise("learning_rate")
def test_learning_rate(student, request):
    """Is a number above 0, with which the Classifier learns."""
    rate = student.learning_rate
    assert isinstance(rate, int | float) and rate > 0, "learning_rate must be a number above 0."
    check_trained(request.getfixturevalue("trained"), seed=1)
