"""A module for each group of operations."""

from importlib import import_module

from murphy.api.operation import Routes

# In the order of the OpenAPI document.
_MODULE_NAMES = (
    *("tests", "loop", "corrections", "trials", "allocations", "files", "webhooks", "ofrep"),
    *("search", "simulations", "protocols", "keys", "service"),
)
GROUPS: list[Routes] = [import_module(f"{__name__}.{name}").routes for name in _MODULE_NAMES]
