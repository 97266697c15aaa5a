"""What every solver works with: the ledger of proved bounds, and the long call that runs it against the clock."""

from exactrisk.ledger.calls import LongCall, Progress
from exactrisk.ledger.ledger import Ledger

__all__ = ["Ledger", "LongCall", "Progress"]
