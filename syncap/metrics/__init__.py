"""Scores of captions, with intervals and signatures."""
