"""Corporate actions: finding them in bars, telling what each was, and what it does to a holder."""
