"""Syntax Customized Video Captioning (Yuan, Ma and Zhu). Equations carry the paper's numbers."""

from syncap.models.scvc.network import Design, Scvc

__all__ = ["Design", "Scvc"]
