"""Finders of the hints that the checker asks for where geometry has no closed form. None is trusted."""
