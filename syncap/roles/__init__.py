"""Subject, predicate and object: mined from trees, predicted by a CRF."""
