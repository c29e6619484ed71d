"""Positions in qualifiers, as the manual describes them."""


def position(number):
    digits = str(number)
    return f"[{'' if number < 10 else chr(ord('a') + len(digits) - 2)}{digits}]"


def number_at(bracketed):
    number = int(bracketed.strip("[]").lstrip("abcdefghi"))
    assert position(number) == bracketed
    return number


def list_name(family):
    """Undoes the renaming of a list that is called main."""
    return family[:-1] if family.rstrip("_") == "main" else family
