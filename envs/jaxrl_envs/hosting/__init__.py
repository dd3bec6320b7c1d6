"""Where users' Python simulators run: on one thread or in processes, with their own generators."""
