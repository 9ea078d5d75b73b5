"""Problems for an implementation: drawing them, their limits, and the edge cases."""
