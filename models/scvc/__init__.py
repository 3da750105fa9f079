"""Syntax Customized Video Captioning (Yuan, Ma and Zhu). Equations carry the paper's numbers."""
