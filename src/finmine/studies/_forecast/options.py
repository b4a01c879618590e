"""What the user asked to have forecast."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from finmine._core.errors import InputError, require_choice, require_count
from finmine.forecast import FIELDS, BacktestConfig
from finmine.prices import exchange_code

Numbers = str | float | Sequence[float]


@dataclass(frozen=True)
class ForecastOptions:
    """What the user asked for. It is checked when built, before any file is read."""

    plan: BacktestConfig
    field: str
    exchange: str | None
    every: int | None
    origins: int | None
    stock: str | None

    @classmethod
    def of(
        cls,
        *,
        horizon: int,
        models: str | Sequence[str] | None,
        weights: str | Mapping[str, float],
        levels: Numbers,
        field: str,
        season: int,
        exchange: str | None,
        origins: int | None,
        seed: int,
        order: Numbers | None = None,
        history: int | None = None,
        every: int | None = None,
        stock: str | None = None,
    ) -> Self:
        """From the keywords of `studies.forecast`."""
        require_choice("field", field := str(field).strip().lower(), FIELDS)
        if origins is not None:
            require_count("origins", origins, most=100_000)
        percents = {round(100 * x, 6) if 0 < x < 1 else x for x in _numbers("levels", levels)}
        orders = None if order is None else tuple(_numbers("order", order))
        plan = BacktestConfig(
            horizon, models, weights, tuple(sorted(percents)), season, orders, history, seed=seed
        )
        return cls(plan, field, exchange and exchange_code(exchange), every, origins, stock)


def _numbers(setting: str, given: Any) -> list[Any]:
    """A list of numbers from `"80,95"`, from one number or from several. Whole ones are ints."""
    items = given.strip("() ").split(",") if isinstance(given, str) else given
    try:
        numbers = [
            float(str(x).strip(" %")) for x in (items if isinstance(items, Iterable) else [items])
        ]
    except ValueError:
        raise InputError(
            f"{setting} cannot be {given!r}. Give numbers, with commas between."
        ) from None
    return [int(number) if number.is_integer() else number for number in numbers]
