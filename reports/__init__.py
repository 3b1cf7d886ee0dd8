"""HTML reports, exports and the figures behind them."""
