"""The one error that carries its own HTTP status."""


class Refusal(ValueError):
    """A request that cannot be met, with a message for the person at the page."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
