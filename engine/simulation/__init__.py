"""A simulated bookshop, for the demo and for benchmarks at any size."""

from engine.simulation.shop import Shop, simulate_shop

__all__ = ["Shop", "simulate_shop"]
