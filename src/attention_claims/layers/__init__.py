"""Real attention layers: loading them, recovering them from queries, and inspecting ports."""
