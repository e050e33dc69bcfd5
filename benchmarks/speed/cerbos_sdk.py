"""Needs Cerbos's own Python client. Prints a gRPC request's bytes, and the client's round trip."""

import json
import statistics
import sys
import time

from cerbos.engine.v1 import engine_pb2
from cerbos.request.v1 import request_pb2
from cerbos.sdk.grpc.client import CerbosClient
from google.protobuf.struct_pb2 import Value

resource = engine_pb2.Resource(id="r", kind="deal")


def principal(number):
    counts = {"good": Value(number_value=40), "bad": Value(number_value=1)}
    return engine_pb2.Principal(id=f"s{number}", roles=["peer"], attr=counts)


with CerbosClient(sys.argv[1], tls_verify=False) as client:
    times = []
    for who in map(principal, range(5000)):
        began = time.perf_counter()
        assert client.is_allowed("transact", who, resource)
        times.append(time.perf_counter() - began)

entry = request_pb2.CheckResourcesRequest.ResourceEntry(actions=["transact"], resource=resource)
request = request_pb2.CheckResourcesRequest(principal=principal(7), resources=[entry])
print(json.dumps({"request": request.SerializeToString().hex(), "seconds": statistics.median(times)}))
