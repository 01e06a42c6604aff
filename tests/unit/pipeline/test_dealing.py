"""Which shard gets a case, and which targets count as alike."""

import random
from collections import Counter

import pytest

from ctrun.runner.execution.shards.dealing import deal, parse_shard
from ctrun.targets.errors import SetupError
from ctrun.targets.kinds.adb.settings import AdbSettings
from ctrun.targets.kinds.local.settings import LocalSettings
from ctrun.targets.kinds.serial.settings import SerialSettings
from ctrun.targets.kinds.ssh.settings import SshSettings


@pytest.mark.parametrize("count", [1, 3, 7])
def test_each_test_is_shared_equally_in_whatever_order_its_cases_come(count):
    dice = random.Random(count)
    sizes = {"dec": 2569, "enc": 818, "jbm": 202}
    lengths = (40, 14_000, 55_200)
    weights = {f"{t}/{n}": dice.choice(lengths) for t, size in sizes.items() for n in range(size)}
    shards = deal(weights, count)
    assert shards == deal(dict(reversed(weights.items())), count)
    assert shards.keys() == weights.keys()
    for test in sizes:
        loads = Counter()
        for name in (name for name in weights if name.startswith(test)):
            loads[shards[name]] += weights[name]
        assert sorted(loads) == list(range(1, count + 1))
        assert max(loads.values()) - min(loads.values()) <= lengths[1]


def test_ids_without_a_test_are_shared_by_their_length():
    assert deal({"a": 1, "b": 2, "c": 3, "d": 6}, 2) == {"d": 1, "c": 2, "b": 2, "a": 2}


@pytest.mark.parametrize("text", ["0/3", "4/3", "1/0", "1", "", "-1/3", "a/b", "1/1001", "1/2/3"])
def test_a_wrong_shard_is_refused(text):
    with pytest.raises(SetupError, match="--shard takes I/N"):
        parse_shard(text)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SshSettings(host="a"), SshSettings(host="b", port=2, user="u", workdir="/w", flash="f")),
        (SerialSettings(port="socket://a:1"), SerialSettings(port="socket://b:1", baud=9600)),
        (AdbSettings(serial="a"), AdbSettings(serial="b")),
        (LocalSettings(launcher=["/a/sim", "-x"]), LocalSettings(launcher=["/b/sim", "-x"])),
    ],
)
def test_machines_of_one_kind_are_alike_only_for_shards(first, second):
    assert first.affecting_results() != second.affecting_results()
    alike = first.on_any_machine().affecting_results()
    assert alike == second.on_any_machine().affecting_results()
    for change in ({"byte_order": "big"}, {"launcher": ["/a/sim", "-y"]}, {"timeout": 5}):
        assert alike != first.model_copy(update=change).on_any_machine().affecting_results()
