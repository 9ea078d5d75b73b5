"""Running an implementation, in a process of its own, and checking the form of its results."""
