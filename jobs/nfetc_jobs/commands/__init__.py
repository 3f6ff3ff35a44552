"""One module per command, each exposing `command`. Heavy imports wait inside it, so that `--help` is quick."""
