"""Device targets, their noise, and the fidelity that it leaves."""
