"""What vendors call their columns, and the role that each name stands for."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

# Best name first. Names are compared in lower case, without spaces or punctuation.
_SYNONYMS = {
    "date": "date tradedate tradingdate datetime date1 traddt pricedate observationdate timestamp "
    "dtyyyymmdd datum fecha 日期 交易日期 交易日 交易时间 tradetime gmttime localtime opentime",
    "time": "time 时间",
    "ticker": "ticker tickers symbol symbols tickersymbol tckrsymb tscode stockcode uniqueid "
    "sourcekey 股票代码 证券代码 代码 交易代码",
    "series": "series sctysrs",
    "open": "open openprice openingprice opnpric pxopen eröffnung erster "
    "ouverture apertura 开盘 开盘价",
    "high": "high highprice hghpric pxhigh hoch haut máximo 最高 最高价",
    "low": "low lowprice lwpric pxlow tief bas mínimo 最低 最低价",
    "close": "close closeprice closingprice closelast closing clspric pxlast schluss schlusskurs "
    "clôture cierre 收盘 收盘价 price",
    "adjusted": "adjclose adjustedclose closeadj closeadjusted adjcloseprice adjusted adjprice "
    "adjustedprice adjustedcloseprice 复权收盘价 前复权收盘价 后复权收盘价 复权价",
    "volume": "volume totalvolume vol tottrdqty ttltrdqnty ttltradgvol totaltradedquantity "
    "sharestraded noofshares pxvolume volumen 成交量 tickvol tickvolume",
    "amount": "amount tottrdval ttltrfval turnover totalturnover turnoverlacs 成交额 成交金额",
    "label": "sector gicssector label class classlabel target cluster industry group category "
    "行业 所属行业 板块 类别 标签",
    "ratio": "ratio splitratio split splits stocksplits splitfactor factor 比例",
}
# These are also tickers or mean other things, so they count only where nothing else fits.
_LOOSE_SYNONYMS = {
    "date": "day ds dt month period exdate effectivedate splitdate time 时间",
    "ticker": "code tic ric sccode stock instrument security asset isin permno name company id "
    "股票名称 名称",
    "close": "last lastprice ltp settle nav prc px value y kurs zuletzt dernier "
    "último 最新价 单位净值",
    "amount": "value",
    "label": "y",
}
ROLES = tuple(_SYNONYMS)


def _ranked(synonyms: Mapping[str, str]) -> dict[str, dict[str, int]]:
    return {
        role: {name: rank for rank, name in enumerate(names.split())}
        for role, names in synonyms.items()
    }


_RANKS, _LOOSE_RANKS = _ranked(_SYNONYMS), _ranked(_LOOSE_SYNONYMS)
_ROLE_OF = {name: role for role, ranks in _RANKS.items() for name in ranks}


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A column's name without what varies: case, punctuation, a number before, a unit after.

    >>> [name_key(name) for name in ("<CLOSE>", "4. close", "Close (USD)", "Close (adj)")]
    ['close', 'close', 'close', 'closeadj']
    """
    name = re.sub(r"^\d\. ", "", unicodedata.normalize("NFKC", name).casefold().strip())
    whole, unitless = (re.sub(r"[\W_]", "", text) for text in (name, re.split(r"[(\[]", name)[0]))
    return unitless if whole not in _ROLE_OF and unitless in _ROLE_OF else whole


def role_of(name: str) -> str | None:
    """The role that a name plainly stands for."""
    return _ROLE_OF.get(name_key(name))


def find_role(role: str, names: Sequence[str], *, loose: bool = False) -> int | None:
    """The place of the best name for a role.

    >>> find_role("close", ["Date", "Price", "Closing price"])
    2
    """
    ranks = (_LOOSE_RANKS if loose else _RANKS).get(role, {})
    found = [(ranks[key], place) for place, key in enumerate(map(name_key, names)) if key in ranks]
    return min(found)[1] if found else None


def find_column(wanted: str, names: Sequence[str], *, numbered: bool = True) -> int | None:
    """The place of a column that a user names, in any case, or numbers from 1."""
    for spelling in (str, str.casefold, name_key):
        spelt = [spelling(name) for name in names]
        if (key := spelling(wanted.strip())) and key in spelt:
            return spelt.index(key)
    is_place = numbered and wanted.isdecimal() and 0 < float(wanted) <= len(names)
    return int(wanted) - 1 if is_place else None


def chosen_columns(columns: Mapping[str, str] | None, names: Sequence[str]) -> dict[str, int]:
    """The places of those columns of `--column` that this file has."""
    places = {role: find_column(name, names) for role, name in (columns or {}).items()}
    return {role: place for role, place in places.items() if place is not None}
