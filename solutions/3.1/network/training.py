import torch
from network.layers import Dropout, Linear
from network.losses import cross_entropy
from torch import nn

learning_rate = 0.02


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            Linear(2, 32), nn.ReLU(), Linear(32, 32), nn.ReLU(), Dropout(0.1), Linear(32, 2)
        )

    def forward(self, points):
        return self.layers(points)


def train(model, batches, epochs):
    device = next(model.parameters()).device
    optimizer = torch.optim.Adam(model.parameters(), lr=learning_rate)
    model.train()
    for _ in range(epochs):
        for points, labels in batches:
            optimizer.zero_grad()
            cross_entropy(model(points.to(device)), labels.to(device)).backward()
            optimizer.step()
