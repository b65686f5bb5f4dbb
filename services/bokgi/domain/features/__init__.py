"""Figures as polars expressions over (date, code). The daily run is their one-date case."""
