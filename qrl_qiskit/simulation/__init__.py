"""Gate-by-gate simulation that stores only non-zero amplitudes."""
