"""The one exception for a file that cannot be used."""


class FormatError(ValueError):
    """A fault in a user's file. The message names the file, the line if any, and the cause."""

    @classmethod
    def at(cls, file: object, cause: str, line: int | None = None) -> "FormatError":
        """Build the error with its place in front."""
        return cls(located(file, cause, line))


def located(file: object, message: str, line: int | None = None) -> str:
    """Put a place before a message: `yolov3.cfg, line 12: message`."""
    return f"{file}: {message}" if line is None else f"{file}, line {line}: {message}"
