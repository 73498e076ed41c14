"""A small network that tells two spirals apart."""
