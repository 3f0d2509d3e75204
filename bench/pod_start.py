"""pod_start.py BINARY: the time from a pod's creation until its program runs. bench/run starts it beside the test cluster."""

import json
import os
import ssl
import statistics
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

ROUNDS = 21
PODS = "/api/v1/namespaces/default/pods"
WIRINGS = {
    "no podinit": None,
    "`--via exec --image-volume`": ["--via", "exec", "--image-volume"],
    "`--via exec`": ["--via", "exec"],
    "`--via script`": ["--via", "script"],
    "`--via env-file-1.34`": ["--via", "env-file-1.34"],
}
CONFIG = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
SERVER = CONFIG["clusters"][0]["cluster"]
TLS = ssl.create_default_context(cafile=SERVER["certificate-authority"])


def ask(method: str, path: str, body: bytes | None = None) -> str | None:
    """The API server's answer, or None for an error. kubectl's own start would count as the pod's."""
    headers = {"Authorization": f"Bearer {CONFIG['users'][0]['user']['token']}", "Content-Type": "application/json"}
    request = urllib.request.Request(SERVER["server"] + path, body, headers, method=method)
    try:
        with urllib.request.urlopen(request, context=TLS) as response:
            return str(response.read().decode())
    except urllib.error.HTTPError:
        return None


def wait_for(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.5)


def pod(flags: list[str] | None) -> bytes:
    app = {"name": "app", "image": "busybox:1.37", "command": ["sh", "-c", "echo ${X_NODE_IP:-none}; exec sleep 60"]}
    spec = {"nodeName": "node-a", "hostNetwork": True, "terminationGracePeriodSeconds": 1, "containers": [app]}
    plain = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "timed"}, "spec": spec}).encode()
    if flags is None:
        return plain
    patch = [sys.argv[1], "patch", "--image", "registry.example/podinit:newer", "--nic", "ens33", "--emit", "manifest"]
    return subprocess.run(patch + flags, input=plain, capture_output=True, check=True).stdout


def seconds_to_start(manifest: bytes, output: str) -> float:
    """The end is the time that the runtime gave the program's first line."""
    log = f"{PODS}/timed/log?timestamps=true"
    began = time.time()
    assert ask("POST", PODS, manifest)
    wait_for("the program", lambda: output in (ask("GET", log) or ""))
    stamp = (ask("GET", log) or "").splitlines()[-1].split()[0]
    ask("DELETE", f"{PODS}/timed")
    wait_for("the pod to go", lambda: not ask("GET", f"{PODS}/timed"))
    return datetime.fromisoformat(stamp).timestamp() - began


if __name__ == "__main__":
    pods = [(pod(flags), "10.91.0.11" if flags else "none") for flags in WIRINGS.values()]
    rounds = [[seconds_to_start(*one) for one in pods] for _ in range(ROUNDS)]
    times = list(zip(*rounds))
    print(f"\n| Pod | Median of {ROUNDS} | Range |\n|---|---|---|")
    for name, own in zip(WIRINGS, times):
        median = statistics.median(own)
        ratio = median / statistics.median(times[0])
        print(f"| {name} | {median:.2f} s ({ratio:.2f}x) | {min(own):.2f} to {max(own):.2f} s |")
