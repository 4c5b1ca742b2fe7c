"""What a driver file says that its broker can do."""

import pytest

from onemaster.core.errors import SetupError
from onemaster.topologies.brokers.described import read_driver
from onemaster.topologies.kinds.shared_folder import SHARED_FILE
from support.driver_files import SMALL, STORED, small_driver

SIZED = {"command": [*SMALL["command"], "{{ settings.size }}"], "settings": {"size": 1000}}


def test_a_file_that_says_nothing_gets_only_what_stomp_and_its_scenarios_settle():
    driver = read_driver(STORED)
    features = driver.features(SHARED_FILE, {})
    assert features.ordinary == {"cumulative_acks", "transactions", "durable_subscriptions"}
    assert features.offered - features.ordinary == {"headers", "transacted_acks", "scheduling"}
    assert driver.small_segments(SHARED_FILE) == {}


def test_an_unsupported_requirement_takes_its_feature_out_of_the_load(tmp_path):
    features = small_driver(tmp_path, unsupported={"MSG-4": "no topics"}).features(SHARED_FILE, {})
    assert "durable_subscriptions" not in features.offered
    assert "transactions" in features.offered


def test_a_topologys_own_features_come_before_the_common_ones(tmp_path):
    own = {"shared-file": {"features": {"Expiry": "Apart"}}}
    common = {"expiry": True, "rejection": True, "transactions": False}
    features = small_driver(tmp_path, features=common, topology=own).features(SHARED_FILE, {})
    assert "rejection" in features.ordinary
    assert "expiry" in features.offered - features.ordinary
    assert "transactions" not in features.offered


def test_small_segments_are_values_of_settings(tmp_path):
    driver = small_driver(tmp_path, **SIZED, small_segments={"size": 10})
    assert driver.small_segments(SHARED_FILE) == {"size": "10"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": {"expires": True}}, "features.expires: there is no .* Choose from: headers, "),
        ({"features": {"expiry": "no"}}, 'features.expiry: must be true, false or "apart"'),
        ({"small_segments": {"sise": 1}}, r"small_segments.sise: is not under \[settings\]"),
        ({"small_segments": {"size": "tiny"}}, "small_segments.size: must be a whole number"),
    ],
)
def test_a_mistake_is_refused_by_its_key(tmp_path, changes, message):
    with pytest.raises(SetupError, match=message):
        small_driver(tmp_path, **SIZED, **changes)
