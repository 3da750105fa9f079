from syncap.metrics.registry import PEOPLE as PEOPLE
