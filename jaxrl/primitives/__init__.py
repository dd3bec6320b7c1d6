"""What the public parts share: collectives, random numbers and checks. It is private."""
