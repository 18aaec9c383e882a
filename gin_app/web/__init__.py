"""The browser table: a Starlette application and the static page that it serves."""
