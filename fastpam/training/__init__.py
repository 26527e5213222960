"""Fitting networks. Only this package imports torch."""
