"""Short titles for paths, which still tell them apart."""

from collections.abc import Collection, Mapping
from pathlib import Path, PurePath


def path_titles(paths: Mapping[str, Path], taken: Collection[str]) -> dict[str, str]:
    """For each label, the shortest end of its path that no other path has, and that is not `taken`."""
    titles: dict[str, str] = {}
    for label, path in paths.items():
        others = [other for other in paths.values() if other != path]
        ends = (PurePath(*path.parts[-length:]) for length in range(1, len(path.parts) + 1))
        free = (str(end) for end in ends if all(other.parts[-len(end.parts) :] != end.parts for other in others))
        titles[label] = next((title for title in free if title not in {*taken, *titles.values()}), label)
    return titles
