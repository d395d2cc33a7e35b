"""How the two sides of a round are run."""

from enum import StrEnum


class Schedule(StrEnum):
    IN_TURN = "in_turn"  # one after the other
    DUET = "duet"  # at once on one core, so that both meet the same host
