def printable(text: str) -> str:
    """Spells out what a person could not see: escape sequences, and hidden or reordering marks."""
    return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)
