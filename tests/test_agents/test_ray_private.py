"""What the project assumes about Ray's insides. These fail when Ray changes under it, and start no cluster."""

import inspect
import re

import pytest
from paths import REPO

from agents import cluster

pytestmark = pytest.mark.skipif(not cluster.has_ray(), reason="Ray is not installed")


@pytest.fixture
def ray():
    with cluster.loopback_only():
        import ray
    return ray


def test_one_file_uses_rays_private_names():
    sources = (path for top in ("agents", "gin_app", "gin_env", "examples") for path in (REPO / top).rglob("*.py"))
    private = re.compile(r"\bray(\.\w+)*\._|from ray[\w.]* import _")
    assert [path.name for path in sources if private.search(path.read_text(encoding="utf-8"))] == ["cluster.py"]


def test_a_node_starts_the_dashboards_process_only_through_the_method_that_is_replaced(ray):
    node = ray._private.node
    assert "self.start_api_server(" in inspect.getsource(node.Node.start_head_processes)
    assert "services.start_api_server(" in inspect.getsource(node.Node.start_api_server)
    assert inspect.getsource(node).count("services.start_api_server(") == 1


def test_a_node_takes_the_loopback_address_and_reports_no_usage(ray, monkeypatch):
    from ray._common.usage import usage_lib

    services, constants = ray._private.services, ray._private.ray_constants
    monkeypatch.setattr(constants, "ENABLE_RAY_CLUSTER", True)  # As when the user imported Ray first.
    monkeypatch.setattr(services, "node_ip_address_from_perspective", lambda *_: "a public address")
    monkeypatch.setattr(ray._private.worker, "_global_node", None)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    assert (services.get_node_ip_address(), usage_lib.usage_stats_enabled()) == ("a public address", True)
    with cluster.loopback_only():
        assert services.get_node_ip_address() in ("127.0.0.1", "::1")
        assert not usage_lib.usage_stats_enabled()
        assert not constants.env_bool(constants.ENABLE_RAY_CLUSTERS_ENV_VAR, True)  # What its processes inherit.


@pytest.mark.parametrize("name", ["node.Node.start_api_server", "ray_constants.ENABLE_RAY_CLUSTER"])
def test_no_ray_is_started_once_a_private_name_is_gone(ray, monkeypatch, name):
    monkeypatch.delattr(f"ray._private.{name}")
    monkeypatch.setattr(ray, "init", lambda *args, **options: pytest.fail("Ray was started"))
    with pytest.raises(ValueError, match="cannot be kept on loopback"), cluster.connected():
        pass


def test_a_local_ray_counts_only_the_cores_that_this_process_may_use(ray, monkeypatch):
    given = {}
    monkeypatch.setattr(cluster, "cores", lambda: 1)
    monkeypatch.setattr(ray, "init", lambda address, **options: given.update(options))
    with cluster.connected():
        assert given["num_cpus"] == 1


def test_rays_progress_bars_leave_print_alone(ray, monkeypatch):
    from ray.experimental import tqdm_ray

    built_in = print
    monkeypatch.setattr("builtins.print", print)  # To be put back if this fails.
    monkeypatch.setattr(tqdm_ray, "_manager", None)
    with cluster.loopback_only():
        tqdm_ray.instance()
    assert print is built_in
