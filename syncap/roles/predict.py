"""`predict_triples` is in `syncap.roles.crf`."""

from syncap.roles.crf import predict_triples

__all__ = ["predict_triples"]
