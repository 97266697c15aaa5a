"""Approximations beside the exact answer. The name `compare` belongs to the function."""
