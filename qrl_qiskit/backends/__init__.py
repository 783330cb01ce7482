"""Where rounds run."""
