"""Population-based training, one member at a time in one process."""

import logging
import shutil
from copy import copy, deepcopy
from dataclasses import asdict, replace
from random import Random
from statistics import fmean

import torch
from pytorch_lightning.loggers import TensorBoardLogger

from dietlite.errors import TrainingError
from dietlite.reports.lineage import describe_lineage
from dietlite.runs.folder import RunFolder, read_json
from dietlite.storage import to_json, write_text
from dietlite.training import loop
from dietlite.training.config import Config, SearchConfig
from dietlite.training.datamodule import NluData
from dietlite.training.module import DietModule
from dietlite.training.search.population import Member, Population

log = logging.getLogger(__name__)


class Search:
    """Checkpoints are never rewritten, and `search.json` names those in use. So a kill loses one turn at most."""

    def __init__(
        self,
        config: Config,
        settings: SearchConfig,
        module: DietModule,
        data: NluData,
        folder: RunFolder,
        logger: TensorBoardLogger,
    ) -> None:
        most = config.trainer.max_epochs or settings.epochs[1]
        self._settings = replace(settings, epochs=(min(settings.epochs[0], most), min(settings.epochs[1], most)))
        self._config, self._module, self._data, self._logger = config, module, data, logger
        self._state, self._checkpoints = folder.search, folder.checkpoint.parent / "search"
        self._untrained = deepcopy(module.state_dict())

    def run(self) -> int:
        """Leaves the best weights in the module, and returns how many epochs they had."""
        population = self._resumed() if self._state.exists() else Population.draw(self._settings, self._config.seed)
        while not population.is_over(self._settings):
            if (member := population.members[population.turn]).done < member.epochs:
                self._take_turn(population, member)
            population.advance(self._settings, self._config.seed)
            write_text(self._state, to_json(asdict(population), indent=2))
            self._keep_only(population.checkpoints)
        best = population.best
        assert best and best.checkpoint
        self._module.load_state_dict(
            torch.load(self._checkpoints / best.checkpoint, "cpu", weights_only=True)["state_dict"]
        )
        self._keep_only({best.checkpoint})
        log.info(
            "The best model's lineage:\n%s", "\n".join(f"  {line}" for line in describe_lineage(asdict(population)))
        )
        return best.done

    def _resumed(self) -> Population:
        try:
            population = Population.from_dict(read_json(self._state))
        except (KeyError, TypeError) as error:
            raise TrainingError(f"{self._state} is damaged. Delete it to search from the start.") from error
        log.info("Resuming the search in round %d", population.round + 1)
        return population

    def _take_turn(self, population: Population, member: Member) -> None:
        module, data, recipe = self._module, copy(self._data), self._config.model.training
        scale, stop = (
            member.learning_rate / recipe.learning_rate,
            min(member.done + self._settings.interval, member.epochs),
        )
        encoder_rate = recipe.encoder_learning_rate and recipe.encoder_learning_rate * scale
        module.recipe = replace(recipe, learning_rate=member.learning_rate, encoder_learning_rate=encoder_rate)
        module.epochs = data.epochs = member.epochs
        module.seed = data.seed = Random(f"{self._config.seed}/{population.turn}").getrandbits(32)
        data.batch_size = member.batch_size
        if not member.checkpoint:
            module.load_state_dict(self._untrained)
        name = f"round-{population.round + 1}-member-{population.turn}.ckpt"
        start = self._checkpoints / member.checkpoint if member.checkpoint else None
        loop.fit_part(module.train(), data, self._config.trainer, start, stop, self._checkpoints / name)

        score = fmean([scores["micro"]["f1"] for scores in module.validation.report().values()] or [0])
        population.record(stop, score, name)
        self._logger.log_metrics({f"search/member_{population.turn}": score}, stop)
        log.info(
            "round %d, member %d: %.2f after epoch %d of %d",
            population.round + 1,
            population.turn,
            100 * score,
            stop,
            member.epochs,
        )

    def _keep_only(self, names: set[str]) -> None:
        """Also removes what a kill has left half written."""
        for path in self._checkpoints.iterdir():
            if path.name not in names:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
