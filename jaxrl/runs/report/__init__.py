"""What a run tells people: logs, progress, plots, rankings and exported policies."""
