"""Certifying the optimal risk on your own data: curves, audits and cross-entropy."""
