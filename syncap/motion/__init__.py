"""The motion stream: optical flow and Temporal Segment Networks."""
