"""The batch script under Debian's Slurm: two containers are its nodes, on a network with no route out."""

import contextlib
import json
import os
import re
import subprocess

import pytest
from fixtures.debian import with_packages
from fixtures.watching import wait_for

pytestmark = [pytest.mark.docker, pytest.mark.trainer, pytest.mark.full]

USER = os.getuid() or 4242
CONFIGURATION = """
ClusterName=test
SlurmctldHost=n01
SlurmUser=root
StateSaveLocation=/var/spool/slurm
SlurmdSpoolDir=/var/spool/slurmd
ProctrackType=proctrack/linuxproc
JobCompType=jobcomp/none
MpiDefault=none
PropagateResourceLimits=NONE
SlurmdParameters=config_overrides
SchedulerParameters=requeue_delay=5
AuthInfo=cred_expire=30
NodeName=n[01-02] CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""
BOOT = f"""
set -e
getent passwd {USER} || useradd --uid {USER} --create-home user
printf %s "$CONFIGURATION" > /etc/slurm/slurm.conf
mkdir -p /var/spool/slurm /var/spool/slurmd
service munge start
if [ "$HOSTNAME" = n01 ]; then slurmctld; fi
exec slurmd -D
"""


@pytest.fixture(scope="module")
def node_image(ray_image):
    with with_packages(ray_image, "slurm-wlm", "munge", "tzdata") as image:  # Apptainer mounts /etc/localtime
        yield image


@pytest.fixture
def slurm(cairn, node_image, docker_client, internal_network):
    """Starts a cluster, and returns a shell of an ordinary user on its first node."""

    def start(volumes=(), **options):
        nodes = []
        for name in ("n02", "n01"):
            nodes.append(
                docker_client.containers.run(
                    node_image,
                    ["bash", "-c", BOOT],
                    environment={"CONFIGURATION": CONFIGURATION},
                    volumes=[f"{cairn.folder}:/shared", *volumes],
                    hostname=name,
                    network=internal_network,
                    networking_config={internal_network: docker_client.api.create_endpoint_config(aliases=[name])},
                    dns=["127.0.0.1"],
                    shm_size="2g",
                    init=True,
                    use_config_proxy=False,
                    detach=True,
                    **options,
                )
            )
            scope.callback(nodes[-1].remove, force=True)
        nodes[1].exec_run(["chown", "-R", str(USER), "/shared"])

        def shell(line):
            words = ["bash", "-c", f"export DATA_PATH=/shared/data; {line}"]
            return nodes[1].exec_run(words, user=str(USER), workdir="/shared").output.decode()

        wait_for(lambda: shell("sinfo --noheader -o '%D %t'") == "2 idle\n", seconds=180)
        return shell

    with contextlib.ExitStack() as scope:
        yield start


def export(cairn, *flags):
    result = cairn("export", "dapo_qwen3_14b", "--to=slurm", "--mock", "--with-cairn", "--out=job.sbatch", *flags)
    assert result.returncode == 0, result.stderr


def record(cairn):
    (file,) = cairn.data.glob("runs/*/run.json")
    return json.loads(file.read_text())


def assert_passed(cairn, output):
    assert output.endswith("exit 0\n"), output + "".join(log.read_text()[-5000:] for log in cairn.folder.glob("*.out"))
    assert (record(cairn)["status"], len(record(cairn)["nodes"])) == ("passed", 2)
    assert not list(cairn.data.glob("cache/slurm-*"))


def test_two_nodes_train_in_their_own_environment_and_resume_when_submitted_again(cairn, slurm):
    export(cairn, "--steps=6", "--set=trainer.save_freq=2")
    shell = slurm()
    job = re.search(r"\d+", shell("STACK_PYTHON=python3 sbatch job.sbatch"))[0]
    while not (list(cairn.data.glob("runs/*/run.json")) and record(cairn)["step"] >= 2):
        assert shell("sleep 0.5; squeue --noheader"), (cairn.folder / f"slurm-{job}.out").read_text()[-5000:]
    shell(f"scancel {job}")
    wait_for(lambda: not shell("squeue --noheader"), seconds=180)
    assert record(cairn)["status"] not in ("running", "passed")
    assert_passed(cairn, shell("STACK_PYTHON=python3 sbatch --wait job.sbatch; echo exit $?"))
    assert [attempt["from_step"] > 0 for attempt in record(cairn)["attempts"]] == [False, True]


def test_two_nodes_train_in_apptainer(cairn, slurm, base_image, tmp_path_factory):
    """The image is the mock image's first layer. Its 6 GB of packages are mounted into it, and not copied."""
    prefix = os.environ.get("CAIRN_TEST_APPTAINER") or pytest.skip("CAIRN_TEST_APPTAINER names no installation")
    image = tmp_path_factory.mktemp("apptainer") / "image"  # a folder needs no /dev/fuse
    build = [f"{prefix}/bin/apptainer", "build", "--disable-cache", "--sandbox", image, f"docker-daemon:{base_image}"]
    subprocess.run(build, check=True)
    export(cairn, "--image=/image")
    user_namespaces = ["seccomp=unconfined", "apparmor=unconfined"]
    shell = slurm([f"{prefix}:{prefix}:ro", f"{image}:/image:ro"], security_opt=user_namespaces)
    # Only the image's own PATH leads to the trainer.
    variables = f"PATH=/usr/bin:/bin:{prefix}/bin APPTAINER_BIND=/opt/cairn/venv"
    assert_passed(cairn, shell(f"{variables} sbatch --wait job.sbatch; echo exit $?"))
