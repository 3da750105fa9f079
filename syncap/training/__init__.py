"""Training a word-level captioner: its batches, losses, validation and model folder."""
