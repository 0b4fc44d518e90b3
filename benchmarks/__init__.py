"""Measurements of seqrec. Run each from the repository root: `python -m benchmarks.NAME`."""
