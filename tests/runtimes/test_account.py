"""Users that the image does not know, in the real engine: HCCL cannot start for an id with no passwd entry."""

import json
import os
import secrets
import subprocess
from dataclasses import replace

import pytest
import yaml
from fixtures.exports import portable
from fixtures.watching import wait_for

from cairn.export import Cluster, ray_job, shell_script
from cairn.findings import InputError
from cairn.plan import Node, Plan
from cairn.recipe import load_recipe
from cairn.runtimes.base import Handle
from cairn.runtimes.choice import DOCKER
from cairn.runtimes.containers import ask_python, container_settings, create_container
from cairn.runtimes.docker_job import DockerJob

pytestmark = pytest.mark.docker
UID, GID, DEVICE_GROUP = 54321, 54322, 54323
WHO = (
    "import grp, json, os, pwd; print(json.dumps({"
    "'uid': os.getuid(), 'name': pwd.getpwuid(os.getuid()).pw_name, 'own': pwd.getpwnam('own').pw_uid,"
    "'groups': sorted({grp.getgrgid(n).gr_gid for n in [os.getgid(), *os.getgroups()]}),"
    "'writable': os.access('/etc/passwd', os.W_OK) or os.access('/etc/group', os.W_OK)}))"
)
KNOWN = {"uid": UID, "name": "cairn", "own": 1234, "groups": [GID, DEVICE_GROUP], "writable": False}


@pytest.fixture(scope="module")
def image(base_image, derive_image):
    """Has an account of its own, on a last line with no newline."""
    return derive_image(base_image, programs={"etc/passwd": "root:x:0:0::/root:/bin/sh\nown:x:1234:1234::/:/bin/sh"})


@pytest.fixture
def become(monkeypatch):
    def become(uid, gid):
        monkeypatch.setattr(os, "getuid", lambda: uid)
        monkeypatch.setattr(os, "getgid", lambda: gid)

    return become


def plan_of(image, code):
    return Plan(image, ("python3", "-c", code), {}, (), (Node(groups=(DEVICE_GROUP,)),), "/", "none", 1 << 26)


@pytest.fixture
def run_job(tmp_path):
    def run(plan):
        (log := tmp_path / "run.log").write_text("")
        job = DockerJob(Handle(secrets.token_hex(6), "test", tmp_path, [None], [log], [0]))
        try:
            job.start(plan, {})
            job.follow()
            ended = wait_for(lambda: job.exits()[0], seconds=180)
        finally:
            job.close()
        assert ended.code == 0, log.read_text()
        return json.loads(log.read_text())

    return run


@pytest.mark.parametrize(("uid", "name"), [(UID, "cairn"), (1234, "own")])
def test_a_job_knows_its_user_and_the_images_own(image, become, run_job, uid, name):
    become(uid, GID)
    assert run_job(plan_of(image, WHO)) == {**KNOWN, "uid": uid, "name": name}


def test_a_shell_knows_its_user(image, become, capfd):
    become(UID, GID)
    assert DOCKER.attach(plan_of(image, WHO), None, "test", {}) == 0
    assert json.loads(capfd.readouterr().out) == KNOWN


def test_a_question_to_an_image_knows_its_user(docker_client, image, become):
    become(UID, GID)
    status, answer = ask_python(docker_client, image, WHO)
    assert (status, json.loads(answer)) == (0, {**KNOWN, "groups": [GID]})


def test_an_image_with_no_account_files_gets_them(docker_client, base_image, become, run_job):
    emptied = docker_client.containers.run(base_image, ["rm", "/etc/passwd", "/etc/group"], detach=True)
    emptied.wait()
    bare = emptied.commit()
    emptied.remove()
    become(UID, GID)
    try:
        assert run_job(plan_of(bare.id, "import os, pwd; print(pwd.getpwuid(os.getuid()).pw_gid)")) == GID
    finally:
        docker_client.images.remove(bare.id)


def exported(image, root):
    recipe = load_recipe("dapo_qwen3_8b")
    job = portable(recipe, root, mock=True, image=image)
    return replace(job, plan=replace(job.plan, launcher=(), argv=("python3", "-c", WHO), workdir="/"))


def test_an_exported_script_knows_its_user(image, tmp_path):
    env = {**os.environ, "DATA_PATH": str(tmp_path), "RUN_AS": f"{UID}:{GID}"}
    script = shell_script(exported(image, tmp_path))
    result = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True, umask=0o077)
    assert result.returncode == 0, result.stdout + result.stderr
    assert json.loads(result.stdout) == {**KNOWN, "groups": [GID]}


def test_a_pod_knows_its_user(image, tmp_path):
    """Docker plays the kubelet of a cluster that sets runAsUser, and a folder is the emptyDir."""
    manifest = yaml.safe_load(ray_job(exported(image, tmp_path), Cluster())[0])
    pod = manifest["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]
    (volume := tmp_path / "volume").mkdir()
    volume.chmod(0o777)

    def run(container, command):
        words = ["--rm", "--network=none", f"--user={UID}:{GID}", f"--group-add={DEVICE_GROUP}"]
        for mount in (mount for mount in container["volumeMounts"] if mount["name"] == "accounts"):
            mode = "ro" if mount.get("readOnly") else "rw"
            words.append(f"--volume={volume / mount.get('subPath', '')}:{mount['mountPath']}:{mode}")
        program, *arguments = (word.replace("$$", "$") for word in command)
        return subprocess.check_output(["docker", "run", *words, f"--entrypoint={program}", image, *arguments])

    for first in pod.get("initContainers", ()):
        run(first, first["command"])
    assert json.loads(run(pod["containers"][0], ["python3", "-c", WHO])) == KNOWN


def test_only_root_gets_a_privileged_container(docker_client, image, become, run_job):
    """Root's is created and not started, because an engine inside a container cannot start one."""
    plan = replace(plan_of(image, "print(1)"), privileged=True)
    become(0, 0)
    container = create_container(docker_client, container_settings(docker_client, plan, 0, {}))
    container.remove()
    assert (container.attrs["HostConfig"]["Privileged"], container.attrs["Config"]["User"]) == (True, "0:0")
    become(UID, GID)
    with pytest.raises(InputError, match="only root gets the privileges"):
        run_job(plan)
