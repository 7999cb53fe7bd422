"""Refuses settings that need validation scores if there are none, and names of scores that a run will not have."""

import re

from dietlite.errors import ConfigError
from dietlite.evaluation.scores import ALL_TASK_NAMES
from dietlite.training.config.run import AnyConfig, Config

_SET_VALIDATION = ("limit_val_batches", "val_check_interval", "check_val_every_n_epoch", "num_sanity_val_steps")
_SCORE = re.compile(rf"(valid|test)/(mean|({'|'.join(ALL_TASK_NAMES)})_m[ia]cro)_f1")
_ADVICE = "Give dataset.valid=, or dataset.hold_out=N."


def check_validation(config: AnyConfig, has_validation: bool) -> None:
    """Raises before training, so that no time is spent on a run that cannot give what was asked for."""
    if isinstance(config, Config):
        _check_trainer(config, has_validation)
    for name in optimized_names(config):
        if name.startswith("valid/") and not has_validation:
            raise ConfigError(f"The sweep goes by {name}, and there is no validation data. {_ADVICE}")
        # A user's callback may log any name.
        may_be_logged = isinstance(config, Config) and (name.startswith("loss/") or config.callbacks)
        if not (_SCORE.fullmatch(name) or may_be_logged):
            raise ConfigError(
                f"optimized_metric: nothing logs {name}. Choose one such as valid/mean_f1, valid/intent_micro_f1 or "
                "valid/entity_exact_macro_f1."
            )


def optimized_names(config: AnyConfig) -> list[str]:
    """The names that `optimized_metric` gives, if any."""
    if isinstance(config.optimized_metric, str):
        return [config.optimized_metric]
    return config.optimized_metric or []


def _check_trainer(config: Config, has_validation: bool) -> None:
    arguments = config.trainer.arguments
    validates = has_validation and arguments.get("limit_val_batches") != 0
    if config.search and not validates:
        raise ConfigError(f"A search selects on validation data. {_ADVICE}")
    for name, target in config.callbacks.items():
        if str(target.get("monitor")).startswith("valid/") and not validates:
            raise ConfigError(f"callbacks.{name} monitors {target['monitor']}, and nothing is validated. {_ADVICE}")
    for name in _SET_VALIDATION:
        if arguments.get(name) and not has_validation:
            raise ConfigError(f"trainer.{name} has nothing to validate. {_ADVICE}")
