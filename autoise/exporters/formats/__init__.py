"""One module for each value of `export --to`. `autoise.exporters` says what it must hold."""
