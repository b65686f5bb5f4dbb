"""One module for each analyst. Each fills a notebook from its own evidence."""
