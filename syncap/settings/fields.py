"""`setting` under the name that users' systems import it by. It is defined in `syncap.setting`."""

from syncap.setting import setting

__all__ = ["setting"]
