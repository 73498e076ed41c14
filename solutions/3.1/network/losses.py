def cross_entropy(logits, labels):
    chosen = logits.gather(1, labels[:, None])[:, 0]
    return (logits.logsumexp(1) - chosen).mean()
