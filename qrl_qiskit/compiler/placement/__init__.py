"""Lays circuits onto a device's graph of couplers."""
