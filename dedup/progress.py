"""How a run tells its caller what it is doing."""


class Progress:
    """Says nothing. Subclass it to show progress; `note` may be called from any thread."""

    def advance(self, stage: str, done: int, total: int) -> None:
        """`done` of the stage's `total` tasks have ended; a stage starts with a call at 0."""

    def note(self, message: str) -> None:
        """Something that the user should hear now, such as why there is a pause."""
