"""What the rules make of one stock: its dossier, the analysts, their vote, and a holding against its thesis."""
