"""Turns policy and environment automata into circuits."""
