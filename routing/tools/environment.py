"""Expands ${VARIABLE} references in config values, which keeps secrets out of deskhand.toml."""

import os
import re
from collections.abc import Mapping

from routing.errors import RoutingError

_VARIABLE_PATTERN = re.compile(r"\$\{(\w+)\}")


def expand_variables(config_key: str, text: str) -> str:
    def get_variable(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise RoutingError(f"{config_key} needs the variable {match[1]}. Set it in the environment or in .env.")
        return os.environ[match[1]]

    return _VARIABLE_PATTERN.sub(get_variable, text)


def expand_mapping(config_key: str, texts: Mapping[str, str]) -> dict[str, str]:
    return {name: expand_variables(f"{config_key}.{name}", text) for name, text in texts.items()}
