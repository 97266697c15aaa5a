"""The optimum over classifiers that do not randomize: branch and bound."""
