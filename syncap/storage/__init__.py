"""Files that are written whole and say where they come from."""
