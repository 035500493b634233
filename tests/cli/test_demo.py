import re
import signal

import psutil
import pytest
import urllib3

from lifecycle.sandbox.processes import Process
from lifecycle.sandbox.programs import cache_folder
from tests.support.serving import LIMBO, environment, is_gone
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster


def test_with_no_kubeconfig_the_demo_shows_something_stuck_and_leaves_nothing(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    env = environment(HOME=tmp_path, TMPDIR=scratch, LIMBO_CACHE_DIR=cache_folder())
    demo = Process([LIMBO, "serve", "--or-demo", "--port=0"], tmp_path / "log", env=env)
    try:
        demo.wait_until(lambda: "To join in" in demo.log.read_text(), patience=300)
        url = re.search(r"http://\S+", demo.log.read_text())[0]

        def found():
            anomalies = urllib3.request("GET", f"{url}/api/v1/anomalies").json()["items"]
            return {(item["rule"], item["resource"]["name"]) for item in anomalies}

        expected = {
            ("ready_during_deletion", "checkout-db"),
            ("stuck_deletion", "staging"),
            ("stuck_deletion", "orders"),
        }
        eventually(lambda: found() == expected, seconds=90)
        children = psutil.Process(demo.popen.pid).children(recursive=True)
    finally:
        status = demo.stop(signal.SIGINT)
    assert (status, len(children), all(map(is_gone, children))) == (0, 4, True)
    assert list(scratch.iterdir()) == []
    assert demo.log.read_text().startswith("There is no kubeconfig")
