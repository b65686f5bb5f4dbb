"""What to do with each holding: gathering the facts that `domain.holding_decision` decides on."""
