"""The rule's words: finding them in any script, and keeping them in little room."""
