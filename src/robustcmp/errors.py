"""The one family of errors that robustcmp raises."""

from robustcmp.redaction import redacted


class RobustcmpError(Exception):
    """Input or options that robustcmp cannot work with. The message names the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))


class NotAResultError(RobustcmpError):
    """Sound JSON that was never a benchmark result, such as may lie in a results folder."""


class UnusableSamplesError(RobustcmpError):
    """Samples that cannot be trusted. The message completes a sentence about their file."""
