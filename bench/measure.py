"""measure.py TABLE BINARY: one of the benchmark's tables. bench/run starts it in an empty network namespace."""

import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parent.parent
PODINIT = str(Path(sys.argv[2]).resolve())
ADDRESS = "10.91.0.11"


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


def nodes(scratch: Path) -> None:
    by_name, by_cidr = ([PODINIT, "render", *flags] for flags in (["--nic", "ens33"], ["--cidr", "10.91.0.0/24"]))
    commands = [
        by_name,
        ["erb", str(ROOT / "bench/entrypoint.erb")],
        ["sh", str(ROOT / "bench/entrypoint.sh")],
        by_cidr,
    ]
    add_nics()
    ip(f"addr add {ADDRESS}/24 dev ens33")
    head("Node", "`--nic`", "ERB", "Script", "`--nic` memory", "`--cidr`", "`--cidr` memory")
    have = 0
    for name, pairs in [("small", 0), ("busy", 500), ("ten times busy", 5000)]:
        ip(*(f"link add cali{n} up type veth peer name veth{n}" for n in range(have, pairs)))
        ip(*(f"addr add 10.96.{n // 250}.{n % 250 + 1}/32 dev kube-ipvs0" for n in range(have * 10, pairs * 10)))
        have = pairs
        time.sleep(3)  # The kernel's own work on the new links would compete with the commands.
        for command in commands:
            assert ADDRESS in subprocess.run(command, capture_output=True, text=True, check=True).stdout, command
        ours, erb, script, cidr = milliseconds(scratch, commands, "--warmup=10", "--min-runs=50")
        rivals = (f"{rival:.1f} ms ({rival / ours:.1f}x)" for rival in (erb, script))
        row(name, f"{ours:.2f} ms", *rivals, peak_mib(by_name), f"{cidr:.1f} ms", peak_mib(by_cidr))


def waiting(scratch: Path) -> None:
    add_nics()
    head("From starting `ip addr add` to podinit's exit", "Median", "Worst of 50")
    for name, pairs in [("small", 0), ("busy", 500)]:
        ip(*(f"link add cali{n} up type veth peer name veth{n}" for n in range(pairs)))
        ip(*(f"addr add 10.96.{n // 250}.{n % 250 + 1}/32 dev kube-ipvs0" for n in range(pairs * 10)))
        for flags in (["--nic", "ens33"], ["--cidr", "10.91.0.0/24"]):
            delays = []
            for _round in range(50):
                waiter = subprocess.Popen(
                    [PODINIT, "ip", *flags, "--wait", "10s"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
                )
                assert waiter.stderr and b"waiting" in waiter.stderr.readline()
                began = time.perf_counter()
                ip(f"addr add {ADDRESS}/24 dev ens33")
                assert waiter.communicate()[0].decode().strip() == ADDRESS
                delays.append((time.perf_counter() - began) * 1000)
                ip(f"addr del {ADDRESS}/24 dev ens33")
            row(f"{name} node, `{flags[0]}`", f"{statistics.median(delays):.0f} ms", f"{max(delays):.0f} ms")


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
    wiring = {"image": "i", "nic": "a", "container": "driver", "set": {"A": "{{ ip }}"}}
    for count in (100, 1000):
        names = [f"n{n}" for n in range(count)]
        (scratch / f"{count}.yaml").write_text("---\n".join(one.replace("isilon-node", name) for name in names))
        spec = {**wiring, "targets": [{"workload": name} for name in names]}
        (scratch / f"{count}.json").write_text(json.dumps({"apiVersion": "podinit/v1", "kind": "Wiring", "spec": spec}))
    head("`--emit`", "100 workloads", "1,000 workloads", "Ratio")
    for emit in (["manifest"], ["kustomize"], ["policy", "--namespace", "a"]):
        commands = [
            [PODINIT, "patch", f"{scratch}/{count}.yaml", "--config", f"{scratch}/{count}.json", "--emit", *emit]
            for count in (100, 1000)
        ]
        few, many = milliseconds(scratch, commands, "--warmup=2", "--runs=10")
        row(f"`{emit[0]}`", f"{few:.0f} ms", f"{many:.0f} ms", f"{many / few:.1f}")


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
            (taken,) = milliseconds(scratch, [command], "--runs=5", "--ignore-failure")
            row(name.removeprefix("runaway-"), f"{taken:.0f} ms", peak_mib(command))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (nodes, waiting, manifests, workloads, runaways)}
    with tempfile.TemporaryDirectory() as folder:
        tables[sys.argv[1]](Path(folder))
