"""What a program was seen to do before a lab fault, so that a retry cannot wipe a failure out."""


class AttemptHistory:
    def __init__(self) -> None:
        self._earlier: dict[object, object] = {}
        self._now: dict[object, object] = {}

    def begin_attempt(self) -> None:
        self._earlier, self._now = self._now | self._earlier, {}

    def note(self, what: object, seen: object) -> None:
        self._now[what] = seen

    def retract(self) -> None:
        """What this attempt saw was the lab's doing."""
        self._now = {}

    @property
    def contradicted(self) -> bool:
        return any(self._earlier.get(what, seen) != seen for what, seen in self._now.items())
