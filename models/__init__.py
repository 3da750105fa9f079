"""Torch networks and search: tensors in, tensors out, no files."""
