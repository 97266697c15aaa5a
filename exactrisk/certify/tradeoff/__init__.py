"""The miss rates that two classes can reach under attack."""
