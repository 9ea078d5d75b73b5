"""What users wrote and stored with a release still works.

`files/` is from release 0.1 (commit 88b8025), and `files-0.2/` from release 0.2 (commit 6ef7ce3).
Each holds what that commit shipped or wrote, byte for byte. Never edit or regenerate them. A file
that both releases share is kept once, in `files/`.
"""
