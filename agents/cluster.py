"""Starting or joining Ray, which is optional: nothing here imports it until it is needed."""

import contextlib
import importlib.util
import logging
import os
import re
import socket
import sys
import uuid
from collections.abc import Container, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

from gin_env.checks import brief

RETRIES = 10
"""How often a piece of work is started again after its worker dies."""
_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite the name, on any system: the node is 127.0.0.1, not whichever address has a route to 8.8.8.8.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Otherwise Ray replaces the built-in `print` for good, and Numba cannot compile a kernel that prints.
    "RAY_TQDM_PATCH_PRINT": "0",
}
_HOST_AND_PORT = re.compile(r"(?:([\w.-]{1,253})|\[([0-9a-fA-F:]+)\]):(\d{1,5})")


def has_ray() -> bool:
    return importlib.util.find_spec("ray") is not None


def require_ray(purpose: str) -> None:
    if not has_ray():
        raise ValueError(f'{purpose} needs Ray; install it with: pip install "ray>=2.61,<2.62"')


def has_joined() -> bool:
    """Whether this process is connected to a Ray already."""
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def loopback_only() -> Iterator[None]:
    """Ray nodes started inside this listen on 127.0.0.1 and contact nothing else.

    This holds all of the project's uses of Ray's private names, and refuses a Ray that lacks one.
    """
    with mock.patch.dict(os.environ, _SETTINGS), contextlib.ExitStack() as patches:
        try:
            # With the dashboard off, its process still starts to run the usage module, which asks the cloud
            # metadata addresses where it is even when reporting is off. No setting stops that.
            patches.enter_context(mock.patch("ray._private.node.Node.start_api_server", lambda *args, **options: None))
            # The variable comes too late if Ray was imported earlier.
            patches.enter_context(mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        except AttributeError as error:
            raise ValueError(
                f"this version of Ray cannot be kept on loopback ({error}); install the one that gin-env[ray] asks for"
            ) from None
        yield


@contextlib.contextmanager
def connected(address: str | None = None) -> Iterator[None]:
    """Join the cluster at `address`. Without one, use the caller's Ray, or else start a private one for the while.

    A private Ray listens on loopback alone, and is shut down at the end of the `with` block.

    Args:
        address: `HOST:PORT`, as `ray start` prints it, or "auto".
    """
    require_ray("running on a cluster")
    if address is not None:
        address = _reachable(address)
    with loopback_only():
        import ray

        if ray.is_initialized():
            if address is not None:
                raise ValueError("this process is already connected to Ray; leave out the address to use that cluster")
            yield
            return
        try:
            try:
                ray.init(
                    address or "local",
                    num_cpus=None if address else cores(),  # Ray would also count cores that this process may not use.
                    include_dashboard=False,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
            except (RuntimeError, ConnectionError) as error:
                failed = "start Ray" if address is None else f"join Ray at {address} (run this on one of its nodes)"
                raise ConnectionError(f"cannot {failed}: {str(error.__cause__ or error)[:300]}") from None
            yield
        finally:
            ray.shutdown()


def _reachable(address: str) -> str:
    """Ray itself retries a wrong address for minutes."""
    address = address.strip()
    if address.lower() == "auto":
        return "auto"
    parts = _HOST_AND_PORT.fullmatch(address)
    if parts is None or int(parts[3]) > 65535:
        raise ValueError(f"a cluster's address is HOST:PORT, as `ray start` prints it, or auto; not {brief(address)}")
    try:
        socket.create_connection((parts[1] or parts[2], int(parts[3])), timeout=5).close()
    except OSError as error:
        raise ConnectionError(f"no Ray cluster answers at {address}: {error.strerror or error}") from None
    return address


def cpus_to_reserve(threads: int) -> int:
    """At most what the largest node has, since Ray would wait for ever for more."""
    import ray

    largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
    return max(1, min(threads, int(largest)))


def new_runtime_env() -> dict[str, Any]:
    """A `runtime_env` that no earlier task has had, so that no worker holds an earlier version of the user's code."""
    return {"env_vars": {"GIN_WORKERS": uuid.uuid4().hex}}


def is_users_own(module: ModuleType, packages: Container[str] = ()) -> bool:
    """Whether a module is in one of the user's `packages`, or was never installed, so that a worker may lack it."""
    file, package = getattr(module, "__file__", None), module.__name__.partition(".")[0]
    if file is None or package in {"agents", "gin_env", *sys.stdlib_module_names}:
        return False
    return package in packages or not {"site-packages", "dist-packages"} & set(Path(file).parts)
