"""What `kubectl get pods -A -o json` prints for a large cluster: a wired CSI driver on every node."""

import json
import subprocess
from typing import Any

Json = dict[str, Any]
TIME = "2026-01-01T10:00:00Z"
NAMES = ["driver", "registrar"]


def container(name: str) -> Json:
    return {
        "name": name,
        "image": f"registry.example/storage/{name}:v2.15.0",
        "imagePullPolicy": "IfNotPresent",
        "command": [f"/{name}"],
        "args": ["--v=5", "--csi-address=/csi/csi.sock"],
        "env": [{"name": f"X_CSI_SETTING_{n}", "value": f"value-{n}"} for n in range(12)],
        "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}},
        "terminationMessagePath": "/dev/termination-log",
        "volumeMounts": [{"name": f"volume-{n}", "mountPath": f"/var/lib/{name}/{n}"} for n in range(3)],
    }


def container_status(name: str, state: Json) -> Json:
    return {
        "name": name,
        "containerID": "containerd://" + "0123456789abcdef" * 4,
        "imageID": f"registry.example/storage/{name}@sha256:" + "0123456789abcdef" * 4,
        "lastState": {},
        "ready": True,
        "restartCount": 0,
        "state": state,
    }


def status(address: str) -> Json:
    report = {
        "exitCode": 0,
        "finishedAt": TIME,
        "message": f"podinit: {address} on ens33; wrote /podinit/entrypoint.sh",
    }
    kinds = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"]
    return {
        "phase": "Running",
        "conditions": [{"type": kind, "status": "True", "lastTransitionTime": TIME} for kind in kinds],
        "initContainerStatuses": [container_status("podinit", {"terminated": report})],
        "containerStatuses": [container_status(name, {"running": {"startedAt": TIME}}) for name in NAMES],
    }


def as_json(podinit: str, count: int) -> str:
    taints = ["not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"]
    spec = {
        "hostNetwork": True,
        "containers": [container(name) for name in NAMES],
        "tolerations": [{"key": f"node.kubernetes.io/{taint}", "operator": "Exists"} for taint in taints],
        "volumes": [{"name": f"volume-{n}", "hostPath": {"path": f"/var/lib/{n}", "type": ""}} for n in range(3)],
    }
    plain = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec})
    patch = [podinit, "patch", "--image=podinit", "--nic=ens33", "--container=driver", "--emit=manifest"]
    wired = json.loads(subprocess.run(patch, input=plain, capture_output=True, text=True, check=True).stdout)
    owners = [{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "storage-node"}]
    items = [
        {
            **wired,
            "metadata": {**wired["metadata"], "name": f"pod-{n}", "uid": str(n), "ownerReferences": owners},
            "spec": {**wired["spec"], "nodeName": f"node-{n}"},
            "status": status(f"10.91.{n // 250}.{n % 250 + 1}"),
        }
        for n in range(count)
    ]
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}, indent=4)
