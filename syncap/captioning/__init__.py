"""Model folders, and captions from them."""
