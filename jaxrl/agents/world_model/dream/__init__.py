"""Learning in imagination: a model learns from replay, and an actor-critic in its dreams."""
