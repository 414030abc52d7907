"""Names in statements, and as targets store them."""

import re


def quote(name):
    """As standard SQL and CQL do."""
    return '"' + name.replace('"', '""') + '"'


def stored_name(name, list_stored):
    """A name that is not a word is made one, and ends in a hash."""
    word = re.sub(r"\W", "_", name)
    return name if word == name else next(each for each in list_stored() if each.startswith(word))
