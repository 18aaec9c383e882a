"""What talks to a person: the command line and the browser table."""

from gin_env.moved import keep_old_names

keep_old_names(__name__)
