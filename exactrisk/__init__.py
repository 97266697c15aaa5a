"""The lowest adversarial error that any classifier can reach, as a fraction, with a proof."""

import lazy_loader

__version__ = "0.3.0"

# The public names are listed in __init__.pyi. Each is imported on first use, which keeps start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
