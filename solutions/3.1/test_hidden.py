"""Hidden tests of 3.1: the public rules, on other inputs."""

import pytest
from network.data import training_batches
from test_public import (
    check_classifier,
    check_dropping,
    check_eval,
    check_forward,
    check_loss,
    check_parameters,
    check_steps,
    check_trained,
    check_weights,
    trained,  # noqa: F401
)


@pytest.mark.exercise("Linear.__init__")
@pytest.mark.parametrize("sizes", [(5, 7), (4, 1)], ids=str)
def test_other_parameters(student, sizes):
    """Has the right parameters for other sizes."""
    check_parameters(student, *sizes)


@pytest.mark.exercise("Linear.forward")
def test_other_shapes(compare, device):
    """Works for other shapes."""
    check_forward(compare, device, 3, 2, 5)


@pytest.mark.exercise("Dropout.forward", weight=2)
def test_another_share(student, device):
    """Drops and scales for another p."""
    check_dropping(student, device, 0.7)


@pytest.mark.exercise("Dropout.forward")
def test_eval_with_another_share(student, device):
    """Changes nothing in eval mode, for another p."""
    check_eval(student, device, 0.9)


@pytest.mark.exercise("cross_entropy")
@pytest.mark.parametrize("scale", [2, 3000])
def test_other_logits(compare, device, scale):
    """Works for other logits and more classes."""
    check_loss(compare, device, 6, 5, scale)


@pytest.mark.exercise("Classifier")
def test_other_points(student, device):
    """Works for another number of points."""
    check_classifier(student, device, 75)


@pytest.mark.exercise("weights.pt")
def test_weights_on_other_points(probe):
    """With weights.pt, labels 90% of other points correctly."""
    check_weights(probe, seed=71)


@pytest.mark.exercise("train")
def test_other_steps(probe, device):
    """Steps as it should through other batches and epochs."""
    check_steps(probe, device, training_batches()[5:7], epochs=3)


@pytest.mark.exercise("train")
def test_learns_other_points(trained):  # noqa: F811
    """The trained model labels 90% of other points correctly."""
    check_trained(trained, seed=71)
