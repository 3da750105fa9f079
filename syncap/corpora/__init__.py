"""Annotation files in, clip and caption tables out."""
