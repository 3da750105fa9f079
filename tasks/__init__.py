"""Thin Luigi tasks over the steps of a plan."""
