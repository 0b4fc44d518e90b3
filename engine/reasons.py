"""Why an item is in a list."""

REASONS = ("neighbors", "related", "seqdmf", "trending", "explore")
"""Stored lists hold places in this tuple, so it may only be appended to."""

BY_NEIGHBORS, BY_RELATED, BY_SEQDMF, BY_TRENDING, BY_EXPLORATION = range(len(REASONS))
