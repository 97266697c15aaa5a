"""Text from files and certificates, made safe to print."""


def printable(text: str) -> str:
    """The text on one line. Characters that could steer a terminal are spelt as Python spells them."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
