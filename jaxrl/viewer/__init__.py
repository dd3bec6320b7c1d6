"""Watching a policy play: episodes, the panels beside them, windows and videos."""
