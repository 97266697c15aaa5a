"""A certificate, its exact data and a second checker, as a folder for a paper's supplement."""
