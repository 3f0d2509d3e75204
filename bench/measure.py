"""measure.py TABLE BINARY: one of the benchmark's tables. bench/run starts it in an empty network namespace."""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import live_pods
import tomllib

ROOT = Path(__file__).resolve().parent.parent
PODINIT = str(Path(sys.argv[2]).resolve())
ADDRESS = "10.91.0.11"
FLOOR = str(ROOT / "dist/floor")
EMPTY_RUST = str(ROOT / "dist/empty")
BY_NAME = ["--nic", "ens33"]
BY_NETWORK = ["--cidr", "10.91.0.0/24"]


def ip(*commands: str) -> None:
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands) + "\n", text=True, check=True)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def head(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))


def milliseconds(scratch: Path, commands: list[list[str]], *options: str) -> list[float]:
    """The median time of each command, from one hyperfine run."""
    report = scratch / "report.json"
    hyperfine = ["hyperfine", "--shell=none", "--style=none", "--export-json", str(report), *options]
    subprocess.run(hyperfine + [shlex.join(command) for command in commands], check=True, stderr=subprocess.DEVNULL)
    return [result["median"] * 1000 for result in json.loads(report.read_text())["results"]]


def in_turns(commands: list[list[str]], rounds: int = 1000) -> list[float]:
    """The median milliseconds of each command. They take turns, so that a drift in speed hits all alike."""
    quiet = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_WRONLY, 0) for descriptor in (1, 2)]
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, own in zip(commands, times):
            began = time.perf_counter()
            _, status = os.waitpid(os.posix_spawn(command[0], command, {}, file_actions=quiet), 0)
            own.append((time.perf_counter() - began) * 1000)
            assert status == 0, command
    return [statistics.median(own) for own in times]


def cpu_milliseconds(command: list[str], rounds: int = 1000) -> float:
    """The median CPU time of the command's own process, which leaves out a server's."""
    times = []
    for _ in range(rounds):
        _, status, used = os.wait4(os.posix_spawn(command[0], command, {}), 0)
        if status != 0:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
        times.append((used.ru_utime + used.ru_stime) * 1000)
    return statistics.median(times)


def peak_mib(command: list[str]) -> str:
    done = subprocess.run(
        ["time", "--format=%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False
    )
    return f"{int(done.stderr.split()[-1]) / 1024:.1f} MiB"


def add_nics() -> None:
    ip("link set lo up", "link add kube-ipvs0 type bridge")
    for nic in ["eth0", "ens33"]:
        ip(f"link add {nic} up type veth peer name veth-{nic}", f"link set veth-{nic} up")
    ip("addr add 10.90.0.11/24 dev eth0")


def growing_node(*sizes: str) -> Iterator[str]:
    """Gives each size's name once the node has that size. There are ten addresses for each veth pair."""
    have = 0
    for size in sizes:
        pairs = {"small": 0, "busy": 500, "six times busy": 3000, "ten times busy": 5000}[size]
        ip(*(f"link add cali{n} up type veth peer name veth{n}" for n in range(have, pairs)))
        ip(*(f"addr add 10.96.{n // 250}.{n % 250 + 1}/32 dev kube-ipvs0" for n in range(have * 10, pairs * 10)))
        have = pairs
        time.sleep(3)  # The kernel's own work on the new links would compete with the commands.
        yield size


def output(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def rivals(scratch: Path) -> None:
    render = [PODINIT, "render", *BY_NAME]
    commands = [render, ["erb", str(ROOT / "bench/entrypoint.erb")], ["sh", str(ROOT / "bench/entrypoint.sh")]]
    add_nics()
    ip(f"addr add {ADDRESS}/24 dev ens33")
    head("Node", "Empty C", "Empty Rust", "podinit", "ERB", "Script", "podinit's memory")
    for size in growing_node("small", "busy", "ten times busy"):
        assert all(ADDRESS in output(command) for command in commands)
        c, rust, ours = in_turns([[FLOOR], [EMPTY_RUST], render])
        others = milliseconds(scratch, commands[1:], "--warmup=10", "--min-runs=50")
        cells = (f"{other:.1f} ms ({other / ours:.1f}x podinit)" for other in others)
        row(
            size,
            f"{c:.2f} ms",
            f"{rust:.2f} ms",
            f"{ours:.2f} ms ({ours / c:.1f}x, {ours / rust:.2f}x)",
            *cells,
            peak_mib(render),
        )


def selectors(scratch: Path) -> None:
    flags = [BY_NAME, ["--default-route"], ["--route-to", "10.91.0.200"], BY_NETWORK]
    commands = [[PODINIT, "render", *selector] for selector in flags]
    add_nics()
    ip(f"addr add {ADDRESS}/24 dev ens33", "route add default via 10.90.0.1")
    head("Node", "`--nic`", "`--default-route`", "`--route-to`", "IPv4 dump", "`--cidr`", "`--cidr` memory")
    for size in growing_node("small", "busy", "ten times busy"):
        assert all(".0.11'" in output(command) for command in commands)
        name, default, route = in_turns(commands[:3])
        network, dump = in_turns([commands[3], [FLOOR, "dump"]], rounds=100)
        routes = (f"{taken:.2f} ms ({taken / name:.1f}x)" for taken in (default, route))
        by_network = f"{network:.1f} ms ({network / dump:.1f}x)"
        row(size, f"{name:.2f} ms", *routes, f"{dump:.1f} ms", by_network, peak_mib(commands[-1]))


def start_waiting(selector: list[str]) -> subprocess.Popen[bytes]:
    command = [PODINIT, "ip", *selector, "--wait", "60s"]
    waiter = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert waiter.stderr and b"waiting" in waiter.stderr.readline()
    return waiter


def lease_delay(waiter: subprocess.Popen[bytes]) -> float:
    """Gives the waiter its address, and returns the milliseconds until it has ended."""
    began = time.perf_counter()
    ip(f"addr add {ADDRESS}/24 dev ens33")
    assert waiter.communicate()[0].decode().strip() == ADDRESS
    delay = (time.perf_counter() - began) * 1000
    ip(f"addr del {ADDRESS}/24 dev ens33")
    return delay


def waiting(scratch: Path) -> None:
    add_nics()
    head("From starting `ip addr add` to podinit's exit", "Median", "Worst of 50")
    for size in growing_node("small", "busy"):
        for selector in (BY_NAME, BY_NETWORK):
            delays = [lease_delay(start_waiting(selector)) for _ in range(50)]
            row(f"{size} node, `{selector[0]}`", f"{statistics.median(delays):.0f} ms", f"{max(delays):.0f} ms")


def change_addresses_for_ever() -> None:
    batch = subprocess.Popen(["ip", "-batch", "-"], stdin=subprocess.PIPE, text=True)
    while True:
        for verb in ("add", "del"):
            print(f"addr {verb} 10.111.0.1/32 dev kube-ipvs0", file=batch.stdin, flush=True)
            time.sleep(1 / 50)


def share_of_a_core(pid: int) -> str:
    def nanoseconds() -> int:
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])

    before = nanoseconds()
    time.sleep(10)
    return f"{(nanoseconds() - before) / 10e9:.2%}"


def resident_mib(pid: int) -> str:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return f"{pages * os.sysconf('SC_PAGE_SIZE') / 2**20:.1f} MiB"


def churn(scratch: Path) -> None:
    add_nics()
    threading.Thread(target=change_addresses_for_ever, daemon=True).start()
    head("Node", "Selector", "CPU, waiting", "Lease seen after", "CPU, watching", "Memory, watching")
    for size in growing_node("busy", "six times busy", "ten times busy"):
        for selector in (BY_NAME, BY_NETWORK):
            waiter = start_waiting(selector)
            cells = [share_of_a_core(waiter.pid), f"{lease_delay(waiter):.0f} ms"]
            ip(f"addr add {ADDRESS}/24 dev ens33")
            command = [PODINIT, "exec", *selector, "--watch", "--", "sh", "-c", "echo; exec sleep 60"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watcher:
                assert watcher.stdout and watcher.stdout.readline()
                cells += [share_of_a_core(watcher.pid), resident_mib(watcher.pid)]
                watcher.terminate()
            ip(f"addr del {ADDRESS}/24 dev ens33")
            row(size, f"`{selector[0]}`", *cells)


def manifests(scratch: Path) -> None:
    one = (ROOT / "examples/isilon/daemonset.yaml").read_text().split("\n", 1)[1]
    item = "- " + one.rstrip().replace("\n", "\n  ") + "\n"
    file = scratch / "input.yaml"
    patch = [
        PODINIT,
        "patch",
        str(file),
        *["--image", "i", "--nic", "a", "--workload", "n1", "--container", "driver", "--emit", "manifest"],
    ]
    head("Input", "`patch --emit manifest`", "Memory", "`check`", "Memory")
    for shape, start, each in [("documents", "", "---\n" + one), ("one `List`", "kind: List\nitems:\n", item)]:
        for megabytes in (10, 100):
            copies = range(megabytes * 10**6 // len(each.replace("isilon-node", "n10000")))
            file.write_text(start + "".join(each.replace("isilon-node", f"n{n}") for n in copies))
            commands = [patch, [PODINIT, "check", str(file)]]
            times = milliseconds(scratch, commands, "--runs=3")
            row(
                f"{megabytes} MB, {shape}",
                *(cell for c, t in zip(commands, times) for cell in (f"{t / 1000:.1f} s", peak_mib(c))),
            )


def workloads(scratch: Path) -> None:
    one = (ROOT / "examples/isilon/daemonset.yaml").read_text()
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "isilon-node"}}
    one += (
        "---\n" + json.dumps({**service, "spec": {"selector": {"app": "isilon-node"}, "ports": [{"port": 80}]}}) + "\n"
    )
    # Each workload has a template of its own, so that no trial serves two.
    templates = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "isilon-node"}}
    one += "---\n" + json.dumps({**templates, "data": {"a.yaml": "isilon-node: {{ ip }}"}}) + "\n"
    wiring = {"image": "i", "nic": "a", "container": "driver", "set": {"A": "{{ ip }}"}}
    counts = (100, 1000, 3000)
    for count in counts:
        names = [f"n{n}" for n in range(count)]
        (scratch / f"{count}.yaml").write_text("---\n".join(one.replace("isilon-node", name) for name in names))
        spec = {**wiring, "targets": [{"workload": name, "configmap": name} for name in names]}
        (scratch / f"{count}.json").write_text(json.dumps({"apiVersion": "podinit/v1", "kind": "Wiring", "spec": spec}))
    head("`--emit`", *(f"{count:,} workloads" for count in counts))
    for emit in (["manifest"], ["preview"], ["kustomize"], ["policy", "--namespace", "a"]):
        commands = [
            [PODINIT, "patch", f"{scratch}/{count}.yaml", "--config", f"{scratch}/{count}.json", "--emit", *emit]
            for count in counts
        ]
        times = milliseconds(scratch, commands, "--runs=3")
        row(f"`{emit[0]}`", *(f"{taken / 1000:.2f} s" for taken in times))


def usage(command: list[str]) -> list[float]:
    """One run's seconds on the clock, seconds of CPU, and peak MiB."""
    timed = ["time", "--format=%e %U %S %M", *command]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True)
    clock, user, system, peak = map(float, done.stderr.split()[-4:])
    return [clock, user + system, peak / 1024]


def pods(scratch: Path) -> None:
    file = scratch / "pods.json"
    file.write_text(live_pods.as_json(PODINIT, 5000))
    commands = {"jq": ["jq", ".items[].spec.nodeName"], "status": [PODINIT, "status"], "check": [PODINIT, "check"]}
    rounds = [[usage([*command, str(file)]) for command in commands.values()] for _ in range(7)]
    medians = [[statistics.median(figures) for figures in zip(*runs)] for runs in zip(*rounds)]
    head(f"5,000 wired pods, {file.stat().st_size / 1e6:.0f} MB", "Time", "CPU time", "Memory")
    for name, own in zip(commands, medians):
        cells = zip(own, medians[0], ["{:.2f} s", "{:.2f} s", "{:.0f} MiB"])
        row(f"`{name}`", *(f"{unit.format(figure)} ({figure / of_jq:.2f}x)" for figure, of_jq, unit in cells))


def logs(scratch: Path) -> None:
    """`status --live` against a stand-in for kubectl, where each pod's container has restarted."""
    listed = json.loads(live_pods.as_json(PODINIT, 500))
    for pod in listed["items"]:
        pod["status"]["containerStatuses"][0]["restartCount"] = 1
    (scratch / "pods.json").write_text(json.dumps(listed))
    kubectl = scratch / "kubectl"
    kubectl.write_text(
        f'#!/bin/sh\nsleep 0.2\nif [ "$1" = get ]; then cat {scratch}/pods.json\n'
        'else echo "podinit: 10.91.0.1 on ens33"; fi\n'
    )
    kubectl.chmod(0o755)
    os.environ["PATH"] = f"{scratch}:{os.environ['PATH']}"
    started = time.monotonic()
    shown = output([PODINIT, "status", "--live"])
    assert shown.count("10.91.0.1 ") == 500
    head("`status --live`, with 200 ms for each call of kubectl", "Time")
    row("500 pods that need a log", f"{time.monotonic() - started:.1f} s")


def configs(scratch: Path) -> None:
    lines = {
        "yaml": "key{}: {{{{ env.V }}}}\n",
        "json": '"key{}": "{{{{ env.V }}}}",\n',
        "xml": "<k{0}>{{{{ env.V }}}}</k{0}>\n",
    }
    os.environ["V"] = 'it\'s "a" <long> #password: that needs quoting'
    head("A value on every line", "100 kB", "1 MB", "Ratio", "Memory")
    for ending, line in lines.items():
        commands = []
        for count in (1500, 15000):
            file = scratch / f"{count}.{ending}"
            file.write_text("".join(line.format(f"{n:011}") for n in range(count)))
            commands.append([PODINIT, "render", "--template", str(file)])
        assert len(output(commands[1])) > 950_000
        small, large = milliseconds(scratch, commands, "--warmup=2", "--runs=10")
        row(ending, f"{small:.0f} ms", f"{large:.0f} ms", f"{large / small:.1f}", peak_mib(commands[1]))


def probes(scratch: Path) -> None:
    add_nics()
    ip(f"addr add {ADDRESS}/24 dev ens33")
    script = scratch / "entrypoint.sh"
    script.write_text(output([PODINIT, "render", *BY_NAME]))
    record = ["--record", str(scratch / "record.json")]
    output([PODINIT, "render", *BY_NAME, *record])
    env = ["/usr/bin/env", f"PODINIT_VALUES={json.dumps(BY_NAME + record)}"]
    wrappers = [[], ["/bin/sh", str(script)], [PODINIT, "env", "--"]]
    head("Node", "Added by the script", "Added by `podinit env`")
    for size in growing_node("small", "busy"):
        plain, *wrapped = in_turns([[*env, *wrapper, FLOOR] for wrapper in wrappers])
        row(size, *(f"{taken - plain:.1f} ms" for taken in wrapped))


def requests(scratch: Path) -> None:
    """Each probe is refused at the pod's IP first, and then finds its server at the held address."""
    add_nics()
    ip(f"addr add {ADDRESS}/24 dev ens33")
    record = ["--record", str(scratch / "record.json")]
    output([PODINIT, "render", *BY_NAME, *record])
    urls = f"http://{ADDRESS}:2379,https://{ADDRESS}:2381"
    key, certificate = scratch / "key.pem", scratch / "cert.pem"
    make = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout {key} -out {certificate}"
    subprocess.run(make.split(), capture_output=True, check=True)
    etcd = ["etcd", f"--data-dir={scratch}/etcd", f"--key-file={key}", f"--cert-file={certificate}"]
    etcd += [f"--listen-client-urls={urls}", f"--advertise-client-urls={urls}"]
    openssl = f"openssl s_server -quiet -www -accept {ADDRESS}:2382 -cert {certificate} -key {key}".split()
    kinds = {
        "TCP, to etcd": ["--port", "2379"],
        "HTTP, to etcd": ["--port", "2379", "--path", "/version"],
        "gRPC, to etcd": ["--port", "2379", "--grpc="],
        "HTTPS, to OpenSSL": ["--port", "2382", "--path", "/", "--https"],
        "HTTPS, to etcd": ["--port", "2381", "--path", "/version", "--https"],
    }
    start = ["/usr/bin/env", "PODINIT_PROBE_HOST=10.90.0.11", PODINIT, "probe", *record]
    commands = [[*start, *flags] for flags in kinds.values()]
    servers = [subprocess.Popen(one, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for one in (openssl, etcd)]
    try:
        while subprocess.run(commands[-1], stderr=subprocess.DEVNULL, check=False).returncode:
            time.sleep(0.1)
        head("Probe", "Time, with the server's", "podinit's CPU time", "Memory")
        for kind, command, taken in zip(kinds, commands, in_turns(commands)):
            row(kind, f"{taken:.1f} ms", f"{cpu_milliseconds(command):.1f} ms", peak_mib(command))
    finally:
        for server in servers:
            server.kill()


def runaways(scratch: Path) -> None:
    head("Runaway template", "Refused after", "Memory")
    for name, case in tomllib.loads((ROOT / "tests/data/templates.toml").read_text()).items():
        if name.startswith("runaway-"):
            (scratch / "t.j2").write_text(case["template"])
            command = [
                PODINIT,
                "render",
                "--from",
                str(ROOT / "tests/data/node.json"),
                "--nic",
                "ens33",
                "--template",
                str(scratch / "t.j2"),
            ]
            assert subprocess.run(command, capture_output=True, check=False).returncode == 1, name
            (taken,) = milliseconds(scratch, [command], "--runs=3", "--ignore-failure")
            row(name.removeprefix("runaway-"), f"{taken:.0f} ms", peak_mib(command))


if __name__ == "__main__":
    every = (rivals, selectors, waiting, churn, probes, requests, configs, manifests, workloads, pods, logs, runaways)
    tables = {table.__name__: table for table in every}
    with tempfile.TemporaryDirectory() as folder:
        tables[sys.argv[1]](Path(folder))
