"""Walking at any commanded velocity, from what a real robot senses."""
