"""Simulated scenes with exact labels.

Sounds are mixed into noise of unit variance and a flat spectrum, so their levels are set in dB over the floor. The
sea's colour and the recorder's faults come last.
"""
