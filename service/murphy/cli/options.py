"""Options that can also be set by a MURPHY_* environment variable."""

from collections.abc import Callable
from typing import Any

import click


def add_env_option[F: Callable[..., None]](name: str, **attributes: Any) -> Callable[[F], F]:
    variable = "MURPHY_" + name.removeprefix("--").replace("-", "_").upper()
    return click.option(name, envvar=variable, show_envvar=True, show_default=True, **attributes)
