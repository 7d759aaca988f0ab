"""The one exception for a user's mistake."""


class InputError(ValueError):
    """Bad input or a bad setting. The command line prints the message alone and exits 2."""
