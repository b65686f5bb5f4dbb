"""The gate chain, the score and the day's decision."""
