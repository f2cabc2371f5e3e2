"""The one exception that users see without a traceback."""


class LeewayError(ValueError):
    """Something the user can fix. The message names the cause and the fix."""
