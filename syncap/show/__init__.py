"""What `syncap show` prints of each kind of file and folder."""
