"""Detection on an NVIDIA GPU: the card finds the evidence of many tiles at once, and the finders take it from there."""
