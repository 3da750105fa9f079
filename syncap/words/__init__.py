"""Vocabularies, word vectors and word classes."""
