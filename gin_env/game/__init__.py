"""The checked Python face of the engine: `Deal`, `Match`, `View` and results."""

from gin_env.game import reconstruct
from gin_env.game.view import View
from gin_env.moved import keep_old_names

# A deal gives views, and a view can be turned back into a deal. Joining the two here keeps their imports one way.
View._reconstruct = reconstruct
keep_old_names(__name__)
