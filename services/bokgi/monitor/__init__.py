"""The model book's open positions: profit, alpha and what has changed since entry."""
