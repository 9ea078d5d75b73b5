"""What a run found: typed records, their JSON, and the gate that compares two runs."""
