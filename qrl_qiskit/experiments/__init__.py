"""Configs, run folders, statistics and figures."""
