"""A divergence for any model: the squared 2-Wasserstein distance from N(μ, σ²) to N(0, I)."""


def w2(mu, log_sigma, floor=0.0):  # (..., d), (..., d)
    """Each dimension may stray by `floor` at no cost, as with free bits."""
    per_dimension = mu.square() + (log_sigma.exp() - 1).square()
    return per_dimension.clamp_min(floor).sum(-1)  # (...)
