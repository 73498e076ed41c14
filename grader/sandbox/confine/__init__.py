"""Takes from a Linux process the rights that student code must not have."""
