"""Results about one head, from paper A."""
