"""The least cross-entropy under attack."""
