"""Which cuts of a tree are its levels."""

from irm.arrays import Floats

#: The most classes that a summary or a first picture opens on.
READABLE = 12
#: A cut is clear when the next join costs this many times as much as the last.
_CLEAR = 2.5
_WIDEST_STEP = 4
LEVEL_RULE = (
    f"It is the finest level with at most {READABLE} classes. Levels stand where joining two "
    "more classes would lose much more than the join before."
)


def choose_levels(costs: Floats) -> tuple[int, ...]:
    """The number of classes at each level, finest first. The last of `costs` leaves one class."""
    finest = len(costs) + 1
    # One nat is added so that the ratio of two costs that are both nothing stays near 1.
    jump = {k: (costs[finest - k] + 1) / (costs[finest - k - 1] + 1) for k in range(2, finest)}
    chosen = {finest, *(count for count in jump if jump[count] >= _CLEAR and count <= 0.8 * finest)}

    def add_best(least: int, most: int) -> None:
        chosen.add(max(range(least, most + 1), key=jump.__getitem__))

    if finest > READABLE and not any(3 <= count <= READABLE for count in chosen):
        add_best(READABLE // 2 + 1, min(READABLE, 3 * finest // 4))
    above = 1
    while above < finest:
        below = min(count for count in chosen if count > above)
        if below <= _WIDEST_STEP * above or (above >= 3 and below <= 2 * READABLE):
            above = below
        else:
            least = max(2 * above, READABLE + 1 if above >= 3 else 2)
            add_best(least, max(least, min(_WIDEST_STEP * above, below // 2)))
    if len(chosen) == 1 and finest > 2:
        add_best(2, finest - 1)
    return tuple(sorted(chosen, reverse=True))
