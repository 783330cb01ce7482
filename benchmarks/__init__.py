"""Gate counts and timings, beside baselines. docs/benchmarks.md holds the results and the methods."""
