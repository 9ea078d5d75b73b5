"""One module for each theorem or lemma. See docs/adding-a-claim.md."""
