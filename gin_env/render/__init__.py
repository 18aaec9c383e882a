"""One seat's view as text or as a picture."""

from gin_env.moved import keep_old_names

keep_old_names(__name__)
