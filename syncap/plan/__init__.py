"""The plan: which artifacts a configuration needs, and where they lie."""
