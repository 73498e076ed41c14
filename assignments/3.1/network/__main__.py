"""`python -m network` trains your Classifier, and saves it as weights.pt."""

import torch

from network.data import EPOCHS, spirals, training_batches
from network.training import Classifier, train

if __name__ == "__main__":
    torch.manual_seed(0)
    model = Classifier()
    train(model, training_batches(), EPOCHS)
    torch.save(model.state_dict(), "weights.pt")

    points, labels = spirals(500, seed=1)
    accuracy = (model.eval()(points).argmax(1) == labels).float().mean()
    print(f"Saved weights.pt. It labels {accuracy:.1%} of new points correctly.")
