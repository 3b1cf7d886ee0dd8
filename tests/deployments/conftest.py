import pytest

from tests.support.cluster import Cluster


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started
