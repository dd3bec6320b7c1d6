"""Replay on the device."""
