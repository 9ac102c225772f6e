"""The errors that users see."""


class InputError(ValueError):
    """Bad input or a missing device. The message is one line: the cause, then the remedy."""


class CableError(OSError):
    """The serial port went away while in use."""


class GuardianError(OSError):
    """The guardian process ended or stopped answering."""
