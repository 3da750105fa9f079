"""The pretrained video-language model: its image tokens, its adapter's training, its search."""
