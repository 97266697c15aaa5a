"""What pictures are made of. Matplotlib is loaded only when one is drawn."""
