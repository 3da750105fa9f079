"""Each stage timed beside its baseline. Run with `make bench`."""
