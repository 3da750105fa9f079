"""The synthetic dataset that runs when no other is named."""
