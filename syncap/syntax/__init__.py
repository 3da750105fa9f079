"""Tokens, tags and constituency trees."""
