"""The streaming core: blocks of samples in, detections out."""
