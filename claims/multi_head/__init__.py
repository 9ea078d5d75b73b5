"""Results about several heads, from papers A and B."""
