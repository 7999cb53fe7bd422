"""A run's settings as typed dataclasses, all checked together before any work starts.

The defaults are in conf/. A field's default here is what a run folder or a user's config file without it means.
"""

from dietlite.training.config.parsing import parse_config
from dietlite.training.config.run import Config

__all__ = ["Config", "parse_config"]
