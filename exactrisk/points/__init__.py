"""The attack and the classifier of a certificate, at points in the user's own form."""
