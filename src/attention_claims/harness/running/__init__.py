"""Running an implementation in a process of its own, and the protocol that it speaks."""
