"""The object stream: detections and the features of their regions."""
