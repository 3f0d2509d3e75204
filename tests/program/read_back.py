"""Prints, as JSON, what a real reader makes of each file in `out`. A file's suffix names its reader."""

import json
import pathlib
import socket
import subprocess
import time
import xml.etree.ElementTree
from collections.abc import Callable

import dotenv  # type: ignore[import-not-found]
import tomllib
import yaml  # type: ignore[import-untyped]


def read_yaml(path: pathlib.Path) -> object:
    """A number comes back as a program would print it. The words for true, false and null stay as they are."""
    loader = yaml.SafeLoader(path.read_bytes())
    for word in ["bool", "null"]:
        loader.add_constructor(f"tag:yaml.org,2002:{word}", lambda _, node: node.value)
    as_text = json.dumps(loader.get_single_data(), default=repr)
    return json.loads(as_text, parse_int=str, parse_float=str)


def read_xml(path: pathlib.Path) -> object:
    root = xml.etree.ElementTree.fromstring(path.read_bytes())
    return root.attrib | {child.tag: child.text or "" for child in root}


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True).stdout.decode()


def ask(command: list[str], request: bytes) -> str:
    """Starts a server that listens at the socket `ask`, and returns its answer to one request."""
    pathlib.Path("ask").unlink(missing_ok=True)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            with socket.socket(socket.AF_UNIX) as client:
                while client.connect_ex("ask") != 0:
                    if server.poll() is not None:
                        raise ValueError("the server has stopped")
                    time.sleep(0.002)
                client.sendall(request)
                return client.makefile("rb").read().decode()
        finally:
            server.kill()


def read_redis(path: pathlib.Path) -> object:
    command = ["redis-server", str(path), "--port", "0", "--unixsocket", "ask"]
    # The answer is `*2`, then the name and the value, each after its length, and then QUIT's.
    answer = ask(command, b"CONFIG GET masterauth\r\nQUIT\r\n")
    return {"k": answer.split("\r\n", 4)[4].removesuffix("\r\n+OK\r\n"), "z": "end"}


def read_nginx(path: pathlib.Path) -> object:
    temporary = [f"{kind}_temp_path .;" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]]
    pathlib.Path("nginx.conf").write_text(
        f"user root; daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {' '.join(temporary)}"
        f" server {{ listen unix:ask; include {path}; }} }}"
    )
    answer = ask(
        ["nginx", "-e", "stderr", "-p", str(pathlib.Path.cwd()), "-c", "nginx.conf"], b"GET / HTTP/1.0\r\n\r\n"
    )
    return {"k": answer.split("\r\n\r\n", 1)[1], "z": "end"}


def read_postgres(path: pathlib.Path) -> object:
    value = output_of("postgres", "-C", "my.k", "-D", ".", "-c", f"config_file={path}")
    return {"k": value.removesuffix("\n"), "z": "end"}


def read_hcl(path: pathlib.Path) -> object:
    return json.loads(output_of("hcl2json", str(path)))


READERS: dict[str, Callable[[pathlib.Path], object]] = {
    ".json": lambda path: json.loads(path.read_bytes()),
    ".toml": lambda path: tomllib.loads(path.read_bytes().decode()),
    ".yaml": read_yaml,
    ".xml": read_xml,
    ".env": dotenv.dotenv_values,
    ".redis": read_redis,
    ".nginx": read_nginx,
    ".postgres": read_postgres,
    ".hcl": read_hcl,
}


def read(path: pathlib.Path) -> object:
    try:
        return READERS[path.suffix](path)
    except Exception as error:  # noqa: BLE001 - each reader has errors of its own
        return repr(error)


print(json.dumps({path.stem: read(path) for path in pathlib.Path("out").iterdir() if path.suffix in READERS}))
