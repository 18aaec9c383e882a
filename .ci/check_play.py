"""Start an installed `gin-rummy play`, and fetch its page and every file that the page names."""

import importlib.resources
import re
import socket
import subprocess
import sys
import time
import urllib.request

for package in ("gin_env", "agents", "gin_app"):
    assert importlib.resources.files(package).joinpath("py.typed").is_file(), f"{package} lacks py.typed"

with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
server = subprocess.Popen([sys.argv[1], "play", "--port", str(port), "--no-open", "--scores", "best.json"])
try:
    for _ in range(240):
        try:
            page = fetch(f"http://127.0.0.1:{port}/").read().decode()
            break
        except OSError:
            assert server.poll() is None, "the server stopped"
            time.sleep(0.5)
    else:
        sys.exit("the server never answered")
    files = re.findall(r'(?:src|href)="/?([^":#]+\.(?:js|css))"', page)
    assert files, "the page names no script"
    for name in files:
        assert fetch(f"http://127.0.0.1:{port}/{name}").read()
finally:
    server.terminate()
    server.wait()
