"""A block of agents in an environment: their test epochs, their costs and their stop rule."""
