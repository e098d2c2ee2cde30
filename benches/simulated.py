"""A simulated table for the scripts that talk to portals."""

import random


def study(people: int) -> bytes:
    """Four rows for each person, in two classes."""
    draw = random.Random(0).gauss
    rows = (
        f"p{person},{label},{draw(centre, 1):.3f},{draw(centre, 1):.3f}\n"
        for person in range(people)
        for label, centre in [("calm", 0), ("busy", 2)] * 2
    )
    return ("participant,label,speed,size\n" + "".join(rows)).encode()
