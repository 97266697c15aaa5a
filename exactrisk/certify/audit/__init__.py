"""A model, or a claim about one, beside the optimum."""
