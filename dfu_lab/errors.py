"""Mistakes that a user can fix. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable, Sequence


class UserError(Exception):
    """A problem with the input. The message names the file or key, and the remedy."""


class Outage(UserError):
    """A problem with the machine, such as a full disk. The same work will succeed once it is mended."""


def refuse(problems: Sequence[str]) -> None:
    """Raise one error that lists every problem, if there is any."""
    problems = list(dict.fromkeys(problems))
    if len(problems) == 1:
        raise UserError(problems[0])
    if problems:
        raise UserError("\n  ".join([f"{len(problems)} problems:", *problems]))


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known word nearest to `word`, or else all of them."""
    words = sorted(known)
    nearest = difflib.get_close_matches(word, words, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(words)}."
