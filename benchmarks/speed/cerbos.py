"""Cerbos with one equivalent rule. It keeps no evidence, so each request hands it the subject's counts."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import grpc
import httpx

from benchmarks.speed import load
from tests.support import eventually, free_port

TOOLS = Path(__file__).parents[2] / ".tools" / "cerbos"
METHOD = "/cerbos.svc.v1.CerbosService/CheckResources"
POLICY = {
    "apiVersion": "api.cerbos.dev/v1",
    "resourcePolicy": {
        "version": "default",
        "resource": "deal",
        "rules": [
            {
                "actions": ["transact"],
                "effect": "EFFECT_ALLOW",
                "roles": ["peer"],
                "condition": {
                    "match": {"expr": "(P.attr.good + 1.0) / (P.attr.good + P.attr.bad + 2.0) >= 0.8"}
                },
            }
        ],
    },
}
BODY = json.dumps(
    {
        "principal": {"id": "SUBJECT", "roles": ["peer"], "attr": {"good": 40, "bad": 1}},
        "resources": [{"actions": ["transact"], "resource": {"id": "r", "kind": "deal"}}],
    }
)


class Cerbos(NamedTuple):
    version: str
    http: load.Rate
    grpc_per_second: float
    client_seconds: float


def measure(folder, subjects, seconds):
    program = TOOLS / "node_modules/@cerbos/cerbos-linux-x64/cerbos-linux-x64"
    if not program.exists():
        subprocess.run(
            ["npm", "install", "--silent", "--prefix", TOOLS, "@cerbos/cerbos-linux-x64"], check=True
        )
    (policies := folder / "policies").mkdir()
    (policies / "deal.json").write_text(json.dumps(POLICY))
    http, rpc = (f"127.0.0.1:{free_port()}" for _ in range(2))
    settings = {
        "server.httpListenAddr": http,
        "server.grpcListenAddr": rpc,
        "storage.driver": "disk",
        "storage.disk.directory": policies,
        "telemetry.disabled": "true",
    }
    flags = ["--log-level=error", *(f"--set={key}={value}" for key, value in settings.items())]

    def allows():
        try:
            return "EFFECT_ALLOW" in httpx.post(f"http://{http}/api/check/resources", content=BODY).text
        except httpx.TransportError:
            return False

    with load.server(
        program, "server", *flags, announces=False, env=os.environ | {"CERBOS_NO_TELEMETRY": "1"}
    ):
        eventually(allows)
        script = Path(__file__).with_name("cerbos_sdk.py")
        isolated = [
            "uv",
            "run",
            "--quiet",
            "--isolated",
            "--no-project",
            "--with",
            "cerbos",
            "python",
            "-P",
            script,
        ]
        sdk = json.loads(subprocess.check_output([*isolated, rpc]))
        message = bytes.fromhex(sdk["request"])
        with grpc.insecure_channel(rpc) as channel:
            channel.unary_unary(METHOD)(message)
        body = "[==[" + BODY.replace("SUBJECT", "]==] .. s .. [==[") + "]==]"
        request = f'"POST", "/api/check/resources", {{["Content-Type"] = "application/json"}}, {body}'
        return Cerbos(
            json.loads(program.with_name("package.json").read_text())["version"],
            load.http(http, request, subjects, seconds),
            load.grpc(rpc, METHOD, [message], "none", seconds),
            sdk["seconds"],
        )
