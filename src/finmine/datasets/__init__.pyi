from ._control_charts import make_control_charts as make_control_charts
from ._loans import GeneratedLoans as GeneratedLoans, make_loans as make_loans
from ._market import Fault as Fault, GeneratedMarket as GeneratedMarket, make_market as make_market
from ._patterns import make_patterns as make_patterns
