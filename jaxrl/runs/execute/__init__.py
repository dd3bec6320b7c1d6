"""Training into a run folder: the compiled program, its loop, devices and sweeps."""
