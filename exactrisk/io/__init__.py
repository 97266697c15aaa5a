"""From files to a `Dataset`. Nothing here is trusted: a proof is about the `Dataset` that it names."""
