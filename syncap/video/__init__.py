"""Decoding videos and turning their frames into features."""
