"""Runs population-based training, one member at a time in one process."""

import logging
import shutil
from collections.abc import Sequence
from copy import copy
from dataclasses import asdict, replace
from functools import partial
from random import Random

from pytorch_lightning.loggers import Logger

from dietlite.errors import TrainingError
from dietlite.evaluation.scores import MEAN_F1
from dietlite.files import to_json, write_text
from dietlite.papers.search import Member, Population, describe_lineage
from dietlite.storage.run_folder import RunFolder, read_json
from dietlite.training.checkpoint_files import read_checkpoint
from dietlite.training.config import Config
from dietlite.training.config.run import SearchConfig
from dietlite.training.datamodule import NluDataModule
from dietlite.training.fitting import fit
from dietlite.training.module import DietModule
from dietlite.training.trainer import Plan, build_trainer

log = logging.getLogger(__name__)


class Search:
    """Checkpoints are never rewritten, and `search.json` names those in use. So a kill loses one turn at most."""

    def __init__(
        self,
        config: Config,
        settings: SearchConfig,
        folder: RunFolder,
        module: DietModule,
        data: NluDataModule,
        loggers: Sequence[Logger],
    ) -> None:
        fewest, most = settings.epochs
        limit = config.trainer.max_epochs or most
        self._settings = replace(settings, epochs=(min(fewest, limit), min(most, limit)))
        self._config = config
        self._folder = folder
        self._module = module
        self._data = data
        self._loggers = loggers
        self._checkpoints = folder.checkpoint.parent / "search"
        self._cure = f"Delete {folder.search} to search from the start."
        self._untrained = {name: weight.to("cpu", copy=True) for name, weight in module.state_dict().items()}

    def run(self) -> int:
        """Leaves the best weights in the module, and returns how many epochs they had."""
        population = self._open_population()
        while not population.is_over(self._settings):
            member = population.members[population.turn]
            if member.done < member.epochs:
                self._take_turn(population, member)
            population.advance(self._settings, self._config.seed)
            write_text(self._folder.search, to_json(asdict(population), indent=2))
            self._keep_only(population.checkpoints)

        best = population.best
        assert best and best.checkpoint
        checkpoint = read_checkpoint(self._checkpoints / best.checkpoint, cure=self._cure)
        self._module.load_state_dict(checkpoint["state_dict"])
        self._keep_only({best.checkpoint})
        lineage = "\n".join(f"  {line}" for line in describe_lineage(asdict(population)))
        log.info("The best model's lineage:\n%s", lineage)
        return best.done

    def _open_population(self) -> Population:
        path = self._folder.search
        if not path.exists():
            return Population.draw(self._settings, self._config.seed)
        try:
            population = Population.from_dict(read_json(path))
        except (KeyError, TypeError) as error:
            raise TrainingError(f"{path} is damaged. Delete it to search from the start.") from error
        log.info("Resuming the search in round %d", population.round + 1)
        return population

    def _take_turn(self, population: Population, member: Member) -> None:
        """Trains the member for one interval, then validates and saves it."""
        module = self._module
        data = self._give_settings(member, seed=Random(f"{self._config.seed}/{population.turn}").getrandbits(32))
        start = None
        if member.checkpoint:
            start = self._checkpoints / member.checkpoint
            read_checkpoint(start, "meta", self._cure)  # refuses a damaged one
        else:
            module.load_state_dict(self._untrained)

        stop = min(member.done + self._settings.interval, member.epochs)
        name = f"round-{population.round + 1}-member-{population.turn}.ckpt"
        plan = Plan(stop, stop, stop, self._checkpoints / name, is_search_turn=True)
        trainer_of = partial(build_trainer, self._config, self._folder, plan)
        fit(trainer_of(0), module.train(), data, start, trainer_of)

        score = module.validation_scores.get(MEAN_F1, 0.0)
        population.record(stop, score, name)
        for logger in self._loggers:
            logger.log_metrics({f"search/member_{population.turn}": score}, stop)
        turn = f"round {population.round + 1}, member {population.turn}"
        log.info("%s: %.2f after epoch %d of %d", turn, 100 * score, stop, member.epochs)

    def _give_settings(self, member: Member, seed: int) -> NluDataModule:
        """Gives the module the member's settings, and returns a copy of the data that has them too."""
        recipe = self._config.model.training
        encoder_rate = recipe.encoder_learning_rate
        if encoder_rate:
            encoder_rate *= member.learning_rate / recipe.learning_rate
        self._module.recipe = replace(recipe, learning_rate=member.learning_rate, encoder_learning_rate=encoder_rate)
        data = copy(self._data)
        data.batch_size = member.batch_size
        self._module.total_epochs = data.total_epochs = member.epochs
        self._module.seed = data.seed = seed
        return data

    def _keep_only(self, names: set[str]) -> None:
        """Removes the other checkpoints, and what a kill has left half written."""
        for path in self._checkpoints.iterdir():
            if path.name in names:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
