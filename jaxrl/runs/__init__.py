"""Run folders: the only code that touches files."""
