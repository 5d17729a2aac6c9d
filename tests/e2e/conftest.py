"""One cluster serves every test. It has upstream's CRDs, and no operator until a test starts one."""

import itertools

import pytest
import yaml

from support import mirror as mirrors
from support.kube import UPSTREAM, Namespace
from support.site import Site
from support.upstream import install_crds
from support.webhook import UNSERVED, Release

NUMBERS = itertools.count(1)
NAMESPACES = pytest.StashKey[list[Namespace]]()


@pytest.fixture(scope="session", autouse=True)
def crds():
    install_crds()


@pytest.fixture(scope="session")
def operator_namespace():
    """Upstream's chart, less its Deployment. Flink's own client deploys with this ServiceAccount."""
    chart = yaml.safe_load_all((UPSTREAM / "charts/1.15.0-cluster-wide.yaml").read_text())
    namespace = Namespace.create("flink-operator")
    namespace.apply(*(item for item in chart if item and item["kind"] != "Deployment"))
    return namespace


@pytest.fixture(scope="session")
def mirror():
    return mirrors.Mirror()


@pytest.fixture(scope="session")
def webhook(operator_namespace, mirror):
    """The release that most tests share, beside the operator."""
    values = {
        "config": {"dryRun": "enforce", "plugins": mirror.settings()},
        "webhook": {"namespaceExpressions": [{"key": key, "operator": "DoesNotExist"} for key in UNSERVED]},
        "extraArgs": ["--ca-settle=10s", "--ca-overlap=10s"],
    }
    release = Release(operator_namespace, "shared-flink-admission")
    release.helm("install", values=values)
    release.await_service()
    return release


@pytest.fixture
def new_namespace(request, operator_namespace):
    """Makes namespaces that end with the test. They are restricted, unless it says otherwise."""
    created = request.node.stash[NAMESPACES] = []

    def create(**options):
        created.append(Namespace.create(f"test-{next(NUMBERS)}", **options))
        return created[-1]

    yield create
    for namespace in created:
        namespace.delete()


@pytest.fixture
def namespace(webhook, new_namespace):
    """A restricted namespace that the shared release serves."""
    return new_namespace()


@pytest.fixture(scope="module")
def site(request, mirror):
    """A place for the real operator, which one file's tests share. It must never have been refused a request."""
    site = Site(f"site-{next(NUMBERS)}", mirror)
    request.node.stash[NAMESPACES] = [site.jobs, site.operator.namespace]
    yield site
    try:
        assert site.operator.forbidden() == []
    finally:
        site.delete()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        namespaces = [namespace for node in item.listchain() for namespace in node.stash.get(NAMESPACES, [])]
        for namespace in [*namespaces, Namespace("flink-operator")]:
            report.sections.append((f"namespace {namespace.name}", namespace.describe()))
    return report
