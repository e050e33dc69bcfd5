"""The files in deploy/, checked as far as they can be with no container engine, cluster or systemd."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from tests.registry.members import manage
from tests.support import eventually, free_port, program
from troth.demo.processes import Service

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
MANIFESTS = {
    f"{document['kind']} {document['metadata']['name']}": document
    for path in sorted(DEPLOY.glob("kubernetes/*.yaml"))
    for document in yaml.safe_load_all(path.read_text())
}


def test_compose_accepts_the_test_network():
    command = [program("docker-compose"), "--file", DEPLOY / "compose.yaml", "config", "--quiet"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_manifest_fits_its_schema(name):
    kubernetes_validate.validate(MANIFESTS[name], "1.33", strict=True)


def test_the_schemas_catch_a_misspelt_field():
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(
            MANIFESTS["Service troth-registry"] | {"spec": {"prots": []}}, "1.33", strict=True
        )


def start_container(peers, container, given, ports):
    """Its command, with the environment that a kubelet would make, but on loopback and free ports."""
    environment = {}
    for variable in container["env"]:
        value = variable["value"] if "value" in variable else given[variable["name"]]
        value = re.sub(r"\$\((\w+)\)", lambda match: environment[match[1]], value)
        value = re.sub(r"^\[::\]:|troth-registry:", "127.0.0.1:", value)
        environment[variable["name"]] = re.sub(r"(?<=:)74\d\d$", lambda match: ports[match[0]], value)
    name, verb, *flags = container["command"]
    assert verb == "serve"
    home = peers.home(container["name"])
    return peers.enter_context(Service(home, flags, program=name.replace("-", "_"), environment=environment))


def test_the_manifests_commands_make_a_sidecar_that_joins(peers):
    ports = {port: str(free_port()) for port in ("7400", "7401", "7410")}
    [container] = MANIFESTS["Deployment troth-registry"]["spec"]["template"]["spec"]["containers"]
    registry = start_container(peers, container, {"TROTH_REGISTRY_DATABASE": ""}, ports)
    [container] = MANIFESTS["StatefulSet example"]["spec"]["template"]["spec"]["initContainers"]
    given = {"POD_IP": "127.0.0.1", "REGISTRY_ID": registry.id, "TROTH_JOIN": manage(registry, "token")}
    sidecar = start_container(peers, container, given, ports)
    assert sidecar.info["http"] == f"127.0.0.1:{ports['7401']}"
    eventually(lambda: re.search(rf"{sidecar.id} +127.0.0.1:{ports['7400']} +live", manage(registry, "list")))


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "troth.service"
    programs = str(Path(sys.executable).parent)
    unit.write_text((DEPLOY / "systemd/troth.service").read_text().replace("/opt/troth/bin", programs))
    result = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert result.returncode == 0
    assert unit.name not in result.stderr


def test_the_dockerfiles_build_stage_installs_a_peer_that_passes_its_health_check(peers, tmp_path):
    """In a folder with only what the Dockerfile copies. Its uv is this machine's."""
    dockerfile = (DEPLOY / "Dockerfile").read_text().replace("/opt/troth", str(installed := tmp_path / "opt"))
    _, build, image = dockerfile.split("\nFROM ")
    let_in = (ROOT / ".dockerignore").read_text().split()
    (source := tmp_path / "src").mkdir()
    for line in re.findall(r"^COPY (.*)", build, re.MULTILINE):
        *names, target = line.split()
        for name in names:
            assert f"!{name}" in let_in
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / target)
    [install] = re.findall(r"^RUN (.*uv sync.*)", build, re.MULTILINE)
    program("uv")
    environment = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    quick = {"UV_PYTHON": sys.executable, "UV_COMPILE_BYTECODE": "0"}
    subprocess.run(install, shell=True, cwd=source, env=environment | quick, check=True)
    shutil.rmtree(source)

    assert re.search(r"^USER [1-9]", image, re.MULTILINE)
    health, command = map(yaml.safe_load, re.findall(r"CMD (\[.*\])", image))
    inside = {"env": {"PATH": str(installed / "bin"), "TROTH_HOME": str(peers.home("peer"))}, "cwd": tmp_path}
    assert subprocess.call(health, **inside) != 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, **inside) as peer:
        try:
            assert b"is ready" in peer.stdout.readline()
            assert subprocess.call(health, **inside) == 0
            assert subprocess.call(["python", "-c", "import psycopg, troth_registry.service"], **inside) == 0
        finally:
            peer.terminate()
            peer.communicate()
    assert peer.returncode == 0


KUBECTL = """#!/bin/sh
# Keeps each Secret as a folder, and runs here what would run in the registry's pod.
case "$1 $2" in
  "get secret") [ ! -d "$3" ] || cat "$3/token" "$3/database" 2>/dev/null | base64 ;;
  "create secret") mkdir -p "$4"; for it in "$6" "$6"/* "$8"; do [ ! -f "$it" ] || cp "$it" "$4"; done ;;
  "exec "*) shift 3; TROTH_REGISTRY_DATABASE= "$@" --home troth-registry ;;
  "apply "*) cat "$3" > /dev/null ;;
esac
"""


def test_the_install_script_makes_the_secrets_that_the_manifests_read_and_keeps_them(tmp_path):
    (kubectl := tmp_path / "kubectl").write_text(KUBECTL)
    kubectl.chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])

    def install():
        script = ["env", f"PATH={path}", DEPLOY / "kubernetes/install"]
        subprocess.run(script, cwd=tmp_path, check=True, env=os.environ | {"TROTH_REGISTRY_DATABASE": "URL"})
        return {f"{file.parent.name} {file.name}": file.read_bytes() for file in tmp_path.glob("troth-*/*")}

    first, second = install(), install()
    read = re.findall(
        r"secretKeyRef: \{name: (\S+), key: (\w+)",
        "".join(p.read_text() for p in DEPLOY.glob("kubernetes/*.yaml")),
    )
    assert len(read) == 4
    assert all(first[f"{secret} {key}"] for secret, key in read)
    for kept in ("troth-registry key.pem", "troth-peer registry", "troth-peer token"):
        assert first[kept] == second[kept]
    assert first["troth-peer join"] != second["troth-peer join"]
