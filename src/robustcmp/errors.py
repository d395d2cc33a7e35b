"""The one family of errors that robustcmp raises."""


class RobustcmpError(Exception):
    """Input or options that robustcmp cannot work with. The message names the cause."""


class NotAResultError(RobustcmpError):
    """Sound JSON that was never a benchmark result, such as may lie in a results folder."""


class UnusableSamplesError(RobustcmpError):
    """Samples that cannot be trusted. The message completes a sentence about their file."""
