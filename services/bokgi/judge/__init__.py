"""A package into a verdict: one module for each agent."""
