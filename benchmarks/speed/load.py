"""Load from wrk for HTTP and h2load for gRPC. Servers run on one core, and everything else on another."""

import asyncio
import itertools
import json
import os
import re
import statistics
import struct
import subprocess
import tempfile
import time
from contextlib import contextmanager
from typing import NamedTuple

import uvloop
from grpc import aio

SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]
ON_SERVER_CORE = ["taskset", "--cpu-list", str(SERVER_CORE)]
CONNECTIONS = "32"

# Requests are made beforehand, so that wrk stays ahead of the fastest server.
_SCRIPT = """
local made = {}
init = function()
  math.randomseed(os.time())
  for n = 1, 200000 do
    local s = "s" .. math.random(0, %d - 1)
    made[n] = wrk.format(%s)
  end
end
local n = 0
request = function() n = n %% #made + 1; return made[n] end
done = function(run, latency)
  local e = run.errors
  print(string.format("\\n%%f %%f %%f %%d", run.requests / run.duration * 1e6, latency:percentile(99) / 1000,
    e.status / run.requests, e.connect + e.read + e.write + e.timeout))
end
"""


class Rate(NamedTuple):
    per_second: float
    p99_ms: float


def http(address, request, subjects, seconds, refused=0.0):
    """`request` is Lua for wrk.format's arguments, where `s` is a random subject.

    At most the share `refused` of answers may be errors, so that a quick error cannot pass for speed.
    """
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(_SCRIPT % (subjects, request))
        script.flush()
        command = [
            "wrk",
            "-t1",
            "-c",
            CONNECTIONS,
            "-d",
            f"{seconds}s",
            "-s",
            script.name,
            f"http://{address}",
        ]
        rate, p99, errors, failures = map(float, subprocess.check_output(command).splitlines()[-1].split())
    assert errors <= refused and not failures, (errors, failures)
    return Rate(rate, p99)


def grpc_calls(address, method, messages, token, seconds):
    """Calls a second, each with the next of `messages`. h2load is faster, but can only repeat one."""

    async def call_for_a_while(turns):
        async with aio.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)]) as channel:
            call, calls = channel.unary_unary(method), 0
            while time.perf_counter() < began + seconds:
                await call(next(turns), metadata=[("authorization", f"Bearer {token}")])
                calls += 1
            return calls

    async def together():
        turns = itertools.cycle(messages)
        return sum(await asyncio.gather(*(call_for_a_while(turns) for _ in range(int(CONNECTIONS)))))

    began = time.perf_counter()
    return uvloop.run(together()) / (time.perf_counter() - began)


def grpc(address, method, messages, token, seconds):
    """Calls a second, each sending `messages`. h2load sees no gRPC status, so try the same call first."""
    with tempfile.NamedTemporaryFile() as body:
        body.write(b"".join(struct.pack(">BI", 0, len(message)) + message for message in messages))
        body.flush()
        headers = ["content-type: application/grpc", "te: trailers", f"authorization: Bearer {token}"]
        command = ["h2load", "-c", CONNECTIONS, "-D", str(seconds), "--warm-up-time", "1", "-d", body.name]
        flags = [part for header in headers for part in ("-H", header)]
        output = subprocess.check_output([*command, *flags, f"http://{address}{method}"], text=True)
    assert " 0 failed" in output, output
    return float(re.search(r"([\d.]+) req/s", output)[1])


def median_seconds(call, arguments):
    times = []
    for argument in arguments:
        began = time.perf_counter()
        call(argument)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


@contextmanager
def server(*command, announces=True, **options):
    """A process on the server's core. Yields the JSON line that it prints when ready."""
    output = subprocess.PIPE if announces else subprocess.DEVNULL
    with subprocess.Popen(
        [*ON_SERVER_CORE, *map(str, command)], stdout=output, stderr=subprocess.DEVNULL, **options
    ) as process:
        try:
            yield json.loads(process.stdout.readline()) if announces else None
        finally:
            process.kill()
