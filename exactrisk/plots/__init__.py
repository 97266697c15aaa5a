"""What pictures are made of. `style`, `layout`, `images` and `curves` load no Matplotlib until they draw."""
