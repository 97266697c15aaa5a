"""The optimum over all classifiers: column generation."""
