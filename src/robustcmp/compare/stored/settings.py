"""Settings, as reports and run folders store them."""

from typing import Any, Literal

from robustcmp.compare.rules import RULES
from robustcmp.errors import RobustcmpError
from robustcmp.model.settings import Settings
from robustcmp.support.formats import schema_of, to_model

StoredSettings: Any = schema_of(Settings, {"rule": Literal[tuple(RULES)]})


def to_settings(stored: StoredSettings) -> Settings:
    try:
        settings: Settings = to_model(stored)
    except RobustcmpError as error:
        raise ValueError(f"settings: {error}") from None
    return settings
