"""Parts of the hub, for the tests that cover every route, page and admin model.

A module here has:

- `API`: pairs of who may call and the names of operations, as in `test_access`
- `PAGES`: who, the method and the names of pages, as in `test_pages`
- `build(world, admin, agent)`: makes one of everything, and adds to the world's `ids`,
  `bodies`, `queries` and, where one operation or page needs ids of its own, `ids_for`. It goes
  through the API alone, since it also runs against a live hub.
- `REFUSED`, if an allowed caller still gets an error: its status, by operation
- `rows(world)`, if the Django admin shows models that `build` cannot fill
"""

import pkgutil
from importlib import import_module

PEOPLE = {"viewer", "operator", "approver", "admin"}
OPERATORS = {"operator", "admin"}
AGENTS = {"own", "other"}


def every():
    return [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]


def of(operation):
    return [area for area in every() if any(operation in names.split() for _who, names in area.API)]
