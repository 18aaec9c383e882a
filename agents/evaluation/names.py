"""The names under which players are reported, so that two players never share one."""

import itertools
import os
from collections.abc import Sequence

from agents.players.loading import Contestant
from gin_env.records.format import MAX_NAME


def name_apart(given: Sequence[object], contestants: Sequence[Contestant], number_repeats: bool = False) -> None:
    """Rename players that call themselves alike, by what they were given as, and failing that by a number.

    Args:
        given: The players as the user gave them: texts, paths or objects.
        contestants: The same players, loaded.
        number_repeats: Give a number even to the very same player where it appears again.
    """
    identities = [str(each).strip() if isinstance(each, str | os.PathLike) else id(each) for each in given]
    own_names = [each.name for each in contestants]
    chosen: list[str] = []
    for identity, contestant in zip(identities, contestants, strict=True):
        first = identities.index(identity)
        if first < len(chosen) and not number_repeats:
            contestant.name = chosen[first]
        else:
            namesakes = {other for other, name in zip(identities, own_names, strict=True) if name == contestant.name}
            base = identity[: MAX_NAME // 2] if len(namesakes) > 1 and isinstance(identity, str) else contestant.name
            choices = itertools.chain([base], (f"{base} #{number}" for number in itertools.count(2)))
            contestant.name = next(choice for choice in choices if choice not in chosen)
        chosen.append(contestant.name)
