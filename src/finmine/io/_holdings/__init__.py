"""Lists of holdings, as brokers and funds export them."""
