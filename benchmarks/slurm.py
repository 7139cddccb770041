"""Runs the Slurm example of docs/scale.md on a Slurm of one node, and checks its rows.

    python benchmarks/slurm.py [--home .bench] [--corpus FOLDER]

Run it as root, where sixnd is installed with ".[dask]" and has once fetched its tokenizer. Debian
starts Slurm's daemons as it installs them, unless /usr/sbin/policy-rc.d says no. This needs none of
those: it starts its own, in namespaces with no route out.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from cluster import arguments, check_rows, corpus_of, dedup, run
from measure import HERE, hardware, print_table
from namespaces import HUB, call, from_debian, isolated, start, wait_for

PROGRAMS = {"slurmctld": "slurmctld", "slurmd": "slurmd", "sbatch": "slurm-client"}
PROGRAMS |= {"munged": "munge"}
MODULES = {"sixnd": 'pip install ".[dask]"', "dask_jobqueue": "pip install dask-jobqueue"}
# Two jobs, of one worker each.
SIZES = {"cores=16": "cores=1", "processes=8": "processes=1", '"64GB"': '"2GB"'}
SIZES |= {"jobs=10": "jobs=2", "workers(80)": "workers(2)"}
CONFIGURATION = f"""
ClusterName=bench
SlurmctldHost=hub({HUB})
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldPidFile=/run/slurm/slurmctld.pid
SlurmdPidFile=/run/slurm/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName=hub NodeAddr={HUB} CPUs=2 RealMemory=4096
PartitionName=all Nodes=hub Default=YES
"""


def example(replacements: dict[str, str]) -> str:
    blocks = re.findall(r"```python\n(.*?)```", (HERE.parent / "docs/scale.md").read_text(), re.S)
    [code] = [block for block in blocks if "SLURMCluster" in block]
    for old, new in replacements.items():
        if old not in code:
            sys.exit(f"The example no longer has {old}.")
        code = code.replace(old, new)
    return str(code)


def slurm_says(*command: str) -> str:
    return subprocess.run([*command, "--noheader"], capture_output=True, text=True).stdout


def start_slurm(folder: Path) -> None:
    for each in "slurm", "munge":
        os.mkdir(f"/run/{each}")
    # Slurm is to leave the machine's control groups alone.
    call("mount", "-t", "tmpfs", "hidden", "/sys/fs/cgroup")
    Path("/run/slurm/cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    Path("/run/slurm/slurm.conf").write_text(CONFIGURATION)
    os.environ["SLURM_CONF"] = "/run/slurm/slurm.conf"
    (key := Path("/run/munge/key")).touch(0o600)
    key.write_bytes(os.urandom(128))
    files = [f"--key-file={key}", "--seed-file=/run/munge/seed"]
    start(folder / "munged.log", ["munged", "--foreground", *files])
    wait_for("munged", Path("/run/munge/munge.socket.2").exists)
    for daemon in "slurmctld", "slurmd":
        start(folder / f"{daemon}.log", [daemon, "-D"])
    wait_for("Slurm's node", lambda: slurm_says("sinfo", "--format=%T").strip() == "idle")


def main() -> None:
    args = arguments(__doc__).parse_args()
    corpus = corpus_of(args)
    folder = isolated(args.home, from_debian(PROGRAMS), MODULES)
    local, out = folder / "local", folder / "clean"
    code = example(SIZES | {"/shared/raw": str(corpus), "/shared/clean": str(out)})
    os.chdir(folder)  # where the jobs leave their logs
    start_slurm(folder)
    # With no route out, Dask cannot tell which of the node's addresses to use.
    os.environ["DASK_JOBQUEUE__SLURM__INTERFACE"] = "hub"
    seconds = {"local": dedup(corpus, local), "Slurm, from submission": run("-c", code)}
    rows = check_rows(out, local)
    wait_for("the jobs to end", lambda: not slurm_says("squeue"))
    jobs = slurm_says("squeue", "--states=all").splitlines()
    print_table(hardware(), ["", "wall s"], [[name, f"{s:.1f}"] for name, s in seconds.items()])
    version = slurm_says("sinfo", "--version").strip()
    print(f"{len(jobs)} jobs of {version} gave the local run's {rows}.")


if __name__ == "__main__":
    main()
