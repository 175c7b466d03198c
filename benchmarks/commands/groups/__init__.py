"""Each module here has one `GROUP`."""

import importlib

_NAMES = """
    raw patients downloads cohort meds predictions agents attempts study leaderboard recording content cache
    fixed
"""
GROUPS = {name: importlib.import_module(f"{__name__}.{name}").GROUP for name in _NAMES.split()}
