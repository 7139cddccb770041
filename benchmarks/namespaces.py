"""A network of hosts on this machine, with no route out, for the benchmarks of clusters.

A script starts itself again as the first process of new network, mount and process namespaces.
When that process ends, for whatever reason, Linux kills all the others and drops their links.
"""

import os
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from measure import Command

HUB = "10.77.0.1"  # the address of the script, and of all that it starts on no other host
_BRIDGE = "hub"
_FOLDER = "SIXND_BENCHMARK_FOLDER"
_PROGRAMS = {"ip": "iproute2", "unshare": "util-linux", "setpriv": "util-linux", "mount": "mount"}
LINK_PROGRAMS = {"vde_switch": "vde-switch", "wirefilter": "vde-wirefilter"}
# No proxy, credential or setting of the user's gets in.
_INHERITED = ("PATH", "HOME", "LANG", "HF_HOME", "PYTHON", "NUMBA_", "OPENBLAS_", "XDG_CACHE_HOME")
_PATIENCE_SECONDS = 90

_servers: dict[Path, "subprocess.Popen[bytes]"] = {}  # by their logs


def call(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)


def from_debian(packages: Mapping[str, str]) -> dict[str, str]:
    """How to install each program, given its package."""
    return {name: f"apt-get install {package}" for name, package in packages.items()}


def isolated(home: Path, programs: Mapping[str, str], modules: Mapping[str, str]) -> Path:
    """Return, inside the namespaces, an empty folder that is deleted at the end.

    `programs` and `modules` are what the script needs, each with the command that installs it.
    """
    if _FOLDER in os.environ and os.getpid() == 1:
        return _furnished(Path(os.environ[_FOLDER]))
    programs = from_debian(_PROGRAMS) | dict(programs)
    missing = [f"{name}: {how}" for name, how in programs.items() if not shutil.which(name)]
    missing += [f"{name}: {how}" for name, how in modules.items() if not find_spec(name)]
    if missing:
        sys.exit("\n  ".join(["Install what is missing:", *missing]))
    if os.geteuid():
        sys.exit("Making network namespaces takes root.")
    home.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="cluster-", dir=home.resolve()) as folder:
        env = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
        env |= {_FOLDER: folder, "TMPDIR": folder, "HF_HUB_OFFLINE": "1"}
        kinds = ["--net", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child"]
        # In a session of their own, so that Ctrl-C ends them in one way only.
        command = ["setpriv", "--pdeathsig", "KILL", "unshare", *kinds, sys.executable, *sys.argv]
        inside = subprocess.Popen(command, env=env, start_new_session=True)
        try:
            sys.exit(inside.wait())
        except KeyboardInterrupt:
            children = Path(f"/proc/{inside.pid}/task/{inside.pid}/children").read_text().split()
            firsts = [os.pidfd_open(int(child)) for child in children]
            inside.kill()
            for first in firsts:  # which goes after all the others, so none writes in the folder
                select.select([first], [], [])
            sys.exit(130)


def _furnished(folder: Path) -> Path:
    socket.sethostname("hub")
    for name, text in {"hosts": f"127.0.0.1 localhost\n{HUB} hub\n", "resolv.conf": ""}.items():
        (folder / name).write_text(text)
        call("mount", "--bind", folder / name, f"/etc/{name}")
    call("mount", "-t", "tmpfs", "-o", "mode=755", "private", "/run")
    Path("/proc/sys/net/unix/max_dgram_qlen").write_text("4096")  # of this namespace alone
    call("ip", "link", "set", "lo", "up")
    call("ip", "link", "add", _BRIDGE, "up", "type", "bridge")
    call("ip", "address", "add", f"{HUB}/24", "dev", _BRIDGE)
    return folder


def start(log: Path, command: Command) -> "subprocess.Popen[bytes]":
    """Start a server, which runs until the script ends."""
    with log.open("wb") as file:
        _servers[log] = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=file, stderr=file, cwd=log.parent, bufsize=0
        )
    return _servers[log]


def after(steps: Sequence[Command], command: Command) -> list[str]:
    """One command, which becomes `command` once the steps have gone well."""
    lines = (shlex.join(map(str, step)) for step in [*steps, ["exec", *command]])
    return ["sh", "-c", " && ".join(lines)]


def wait_for(what: str, ready: Callable[[], object]) -> None:
    """Until `ready` neither raises nor gives something false. Shows the logs if it never does."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (ended := [log for log, server in _servers.items() if server.poll() is not None]):
        with suppress(OSError):
            if ready():
                return
        if time.monotonic() > deadline:
            break
        time.sleep(0.2)
    logs = (f"--- {log.name}\n{log.read_text()[-1500:]}" for log in ended or _servers)
    sys.exit("\n".join([f"Gave up waiting for {what}.", *logs]))


class Host:
    """A network namespace, linked to the hub through a wirefilter. It has a disk of its own in
    place of `folder`, and finds the `hidden` folders empty."""

    def __init__(self, number: int, folder: Path, hidden: Sequence[Path]) -> None:
        self.name, self.address = f"host{number}", f"{HUB}{number}"
        self._folder, self._hidden = folder, hidden
        self._disk = folder / self.name
        self._disk.mkdir()
        near, far, switch = f"near{number}", f"far{number}", Path(f"/run/switch{number}")
        for tap in near, far:
            call("ip", "tuntap", "add", tap, "mode", "tap")
            call("ip", "link", "set", tap, "txqueuelen", "10000", "up")
        call("ip", "link", "set", near, "master", _BRIDGE)
        # What the switch is slow to take from the filter is lost, so it goes before all else.
        first = ["nice", "--adjustment=-39", "vde_switch", "--hub"]
        start(folder / f"{far}.log", [*first, "--tap", far, "--sock", switch])
        wait_for("vde_switch", (switch / "ctl").exists)
        self._filter = start(folder / f"{near}.log", ["wirefilter", "-v", f"{switch}:tap://{near}"])
        # A tap that is open stays so when it moves to another namespace.
        call("ip", "netns", "add", self.name)
        call("ip", "link", "set", far, "netns", self.name)
        call("ip", "-n", self.name, "address", "add", f"{self.address}/24", "dev", far)
        for link in "lo", far:
            call("ip", "-n", self.name, "link", "set", link, "up")

    def delay(self, milliseconds: int) -> None:
        """Hold every packet for so long, in each direction."""
        assert self._filter.stdin
        self._filter.stdin.write(b"delay %d\n" % milliseconds)

    def start(self, command: Command) -> None:
        steps: list[Command] = [["mount", "-t", "tmpfs", "hidden", each] for each in self._hidden]
        steps += [["mount", "--bind", self._disk, self._folder], ["cd", self._folder]]
        # `ip netns exec` makes a mount namespace too.
        enter = ["ip", "netns", "exec", self.name, *after(steps, command)]
        start(self._folder / f"{self.name}.log", enter)
