import torch


def cross_entropy(logits, labels):
    """Return the mean, over the rows, of minus the log of the probability of the row's label.

    logits has shape (n, classes), and its softmax gives the probabilities. labels holds n integers.
    The result is a scalar tensor, and gradients flow to logits. It is right for logits in the
    thousands too. Use no Python loop or comprehension.

    Forbidden: cross_entropy and nll_loss in torch.nn.functional, and their classes in torch.nn.
    """
    raise NotImplementedError
