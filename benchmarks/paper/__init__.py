"""The SeqDMF paper's experiments on Epinions, which docs/paper.md reports."""
