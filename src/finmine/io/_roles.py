"""What vendors call their columns, and the role that each name stands for."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

# Best name first. Names are compared in lower case, without spaces or punctuation.
_SYNONYMS = {
    "date": "date tradedate tradingdate datetime date1 traddt trddt dlycaldt datadate pricedate "
    "observationdate timestamp dtyyyymmdd datum fecha 日期 交易日期 交易日 交易时间 日付 일자 날짜 "
    "tradetime gmttime localtime opentime windowstart",
    "time": "time 时间",
    "ticker": "ticker tickers symbol symbols tickersymbol tckrsymb tscode stockcode stkcd uniqueid "
    "sourcekey symbole mnémo 股票代码 证券代码 代码 交易代码 "
    "證券代號 股票代號 銘柄コード コード 종목코드",
    "series": "series sctysrs",
    "open": "open openprice openingprice opnpric pxopen openprc dlyopen prcod opnprc eröffnung "
    "eröffn erster ouverture ouv apertura abertura otwarcie 开盘 开盘价 開盤價 始値 시가",
    "high": "high highprice hghpric pxhigh askhi dlyhigh prchd hiprc hoch haut plushaut máximo "
    "máxima massimo najwyzszy 最高 最高价 最高價 高値 고가",
    "low": "low lowprice lwpric pxlow bidlo dlylow prcld loprc tief bas plusbas mínimo mínima "
    "minimo najnizszy 最低 最低价 最低價 安値 저가",
    "close": "close closeprice closingprice closelast closing clspric pxlast dlyclose dlyprc prccd "
    "clsprc schluss schlusskurs clôture cloture coursdeclôture cierre fechamento chiusura "
    "zamkniecie slotkoers 收盘 收盘价 收盤價 終値 종가 price",
    "adjusted": "adjclose adjustedclose closeadj closeadjusted adjcloseprice adjusted adjprice "
    "adjustedprice adjustedcloseprice 复权收盘价 前复权收盘价 后复权收盘价 复权价 調整後終値",
    "volume": "volume totalvolume vol tottrdqty ttltrdqnty ttltradgvol totaltradedquantity "
    "sharestraded noofshares pxvolume dlyvol cshtrd dnshrtrd stück stuecke volumen volumi wolumen "
    "成交量 成交股數 出来高 거래량 tickvol tickvolume",
    "amount": "amount tottrdval ttltrfval turnover totalturnover turnoverlacs 成交额 成交金额 "
    "成交金額",
    "label": "sector gicssector sectorname label class classlabel target cluster industry "
    "industryname group category sektor branche secteur settore setor 行业 所属行业 行业名称 "
    "申万一级行业 板块 產業別 業種 33業種区分 업종 类别 标签",
    "ratio": "ratio splitratio split splits stocksplits splitfactor factor 比例",
}
# These are also tickers or mean other things, so they count only where nothing else fits.
_LOOSE_SYNONYMS = {
    "date": "day ds dt month period exdate effectivedate splitdate time 时间",
    "ticker": "code tic ric sccode stock instrument security asset isin permno name company id "
    "股票名称 名称",
    "close": "last lastprice ltp settle nav prc px value y kurs cours zuletzt dernier "
    "último ultimo 最新价 单位净值",
    "amount": "value",
    "label": "y",
}
# A lone column of numbers is taken for prices, and several for stocks, unless named like these.
_NO_PRICE = re.compile(r"dividends?|returns?|change|weights?|shares|marketcap|unnamed\d+|level0")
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


def is_no_price(name: str) -> bool:
    """Whether a name says that its numbers are something other than prices."""
    key = name_key(name)
    is_change = "%" in name and key in ("", "var", "chg", "variation")
    return is_change or role_of(name) == "ratio" or _NO_PRICE.fullmatch(key) is not None


def find_role(role: str, names: Sequence[str], *, loose: bool = False) -> int | None:
    """The place of the best name for a role.

    >>> find_role("close", ["Date", "Price", "Closing price"])
    2
    """
    ranks = (_LOOSE_RANKS if loose else _RANKS).get(role, {})
    found = [(ranks[key], place) for place, key in enumerate(map(name_key, names)) if key in ranks]
    return min(found)[1] if found else None


def column_place(wanted: str, names: Sequence[str], *, numbered: bool = True) -> int | None:
    """The place of a column that a user names, in any case, or numbers from 1."""
    for spelling in (str, str.casefold, name_key):
        spelt = [spelling(name) for name in names]
        if (key := spelling(wanted.strip())) and key in spelt:
            return spelt.index(key)
    is_place = numbered and wanted.isdecimal() and 0 < float(wanted) <= len(names)
    return int(wanted) - 1 if is_place else None


def chosen_columns(columns: Mapping[str, str] | None, names: Sequence[str]) -> dict[str, int]:
    """The places of those columns of `--column` that this file has."""
    places = {role: column_place(name, names) for role, name in (columns or {}).items()}
    return {role: place for role, place in places.items() if place is not None}
