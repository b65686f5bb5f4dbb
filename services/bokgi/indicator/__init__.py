"""The lake into input packages."""
