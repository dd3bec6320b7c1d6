"""A transformer that predicts the world, under an actor and a critic with evolving genes."""
