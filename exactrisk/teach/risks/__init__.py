"""The five definitions of a classifier's adversarial risk (Pydi and Jog)."""
