"""The algorithms: sequence index, neighbors, SeqDMF, the ranker and evaluation."""
