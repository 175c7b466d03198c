"""Text from files and agents, on its way to a reader."""


def printable(text: str) -> str:
    """With a space for each control character, which could drive a terminal or break a document."""
    return text if text.isprintable() else "".join(mark if mark.isprintable() else " " for mark in text)
