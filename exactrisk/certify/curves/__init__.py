"""The optimal risk at many budgets."""
