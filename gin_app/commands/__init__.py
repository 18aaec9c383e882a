"""One module for each command of `gin-rummy`."""
