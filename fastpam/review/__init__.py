"""Checking and correcting a survey in the browser."""
