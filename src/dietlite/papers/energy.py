"""Time, energy and CO2 of a piece of work, from codecarbon, which is kept offline."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import fmean, stdev
from typing import Any

from dietlite.errors import ConfigError

Cost = dict[str, float | None]  # seconds, watt_hours and grams; None where the meter gave nothing
_QUANTITIES = ("seconds", "watt_hours", "grams")
_COUNTERS = ("intel_rapl", "intel_power_gadget", "windows_emi")


class Meter:
    """`country` is a three-letter code, whose electricity decides the CO2."""

    def __init__(self, country: str) -> None:
        from codecarbon import OfflineEmissionsTracker  # takes a second
        from codecarbon.input import DataSource

        if country not in DataSource().get_global_energy_mix_data():
            raise ConfigError(f"costs.country: expected a three-letter code such as FRA or USA, found {country!r}.")
        logging.getLogger("codecarbon").disabled = True
        # Each of these is given, since the library's own config files could otherwise name a server.
        self._tracker = OfflineEmissionsTracker(
            country_iso_code=country,
            region=None,
            cloud_provider=None,
            cloud_region=None,
            output_methods=[],
            output_handlers=[],
            emissions_endpoint=None,
            live_output_file=None,
            electricitymaps_api_token="",
            tracking_mode="process",
            allow_multiple_runs=True,
            log_level="critical",
        )
        self._started: float | None = None

    @property
    def is_running(self) -> bool:
        """Whether a piece of work has begun and not ended."""
        return self._started is not None

    def start(self) -> None:
        """Begins a piece of work."""
        self._tracker.start_task()
        self._started = time.perf_counter()

    def stop(self) -> Cost:
        """Ends the piece of work, and returns what it cost."""
        assert self._started is not None
        cost: Cost = {"seconds": time.perf_counter() - self._started, "watt_hours": None, "grams": None}
        self._started = None
        used = self._tracker.stop_task()
        if used is not None and used.cpu_energy + used.gpu_energy > 0:  # without a counter, some report 0
            cost["watt_hours"] = 1000 * used.energy_consumed
            cost["grams"] = 1000 * used.emissions or None
        return cost

    @contextmanager
    def measuring(self, costs: list[Cost]) -> Iterator[None]:
        """Appends the cost of the block to `costs`."""
        self.start()
        yield
        costs.append(self.stop())

    def sources(self) -> dict[str, str]:
        """For each part of the machine, whether its energy is measured or estimated."""
        kinds = {type(part).__name__: getattr(part, "_mode", None) for part in self._tracker._hardware}
        return {
            kind.lower(): "measured" if kind in ("GPU", "AppleSiliconChip") or mode in _COUNTERS else "estimated"
            for kind, mode in sorted(kinds.items())
        }

    def close(self) -> None:
        """Ends the library's thread."""
        if self.is_running:
            self.stop()
        self._tracker.stop()


def mean_cost(costs: Sequence[Cost]) -> dict[str, Any]:
    """The mean and the standard deviation of each quantity. One that any of the costs lacks is None."""
    summary: dict[str, Any] = {"runs": len(costs)}
    for key in _QUANTITIES:
        values = _all_values(costs, key)
        summary[key] = fmean(values) if values else None
        summary[f"{key}_sd"] = stdev(values) if len(values) > 1 else None
    return summary


def total_cost(costs: Sequence[Cost]) -> Cost:
    """The sum of each quantity. One that any of the costs lacks is None."""
    return {key: sum(values) if (values := _all_values(costs, key)) else None for key in _QUANTITIES}


def _all_values(costs: Sequence[Cost], key: str) -> list[float]:
    known = [value for cost in costs if (value := cost[key]) is not None]
    return known if len(known) == len(costs) else []
