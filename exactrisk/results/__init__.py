"""What `solve` and `verify` return, with its notes, its causes and its pictures."""
