"""The captioning systems: the settings of each, and the network that they build."""
