"""A run's settings as typed dataclasses, all checked together before any work starts.

The defaults are in conf/. A field's default here is what a run folder or a user's config file without it means.
"""

from dietlite.training.config.parsing import parse_config, parse_linear_config
from dietlite.training.config.run import AnyConfig, Config, LinearConfig

__all__ = ["AnyConfig", "Config", "LinearConfig", "parse_config", "parse_linear_config"]
