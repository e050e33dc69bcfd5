"""Seeded fuzzing of the local doors and the settings: anything gets an answer or a named refusal."""

import json
from contextlib import suppress

import grpc
import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import troth
from troth.addresses import parse_address, parse_contact
from troth.engine.policy import Limits, Policy
from troth.operations import OPERATIONS
from troth.settings import Settings, load_settings
from troth.values import canonical_subject, canonical_target, parse_duration

fuzz = settings(suppress_health_check=list(HealthCheck))

WORDS = st.sampled_from(
    ["good", "bad", "node", "::1", "::ffff:1.2.3.4/120", "10.0.0.0/8", "1h", "nan", "-1", "a" * 32, "[0]"]
)
TEXT = WORDS | st.text(max_size=12)
NUMBERS = st.sampled_from([0, 1, 0.5, 1e-320, 1e308, 2**63, 10**30]) | st.integers() | st.floats()
SCALARS = st.none() | st.booleans() | NUMBERS | TEXT


def shaped(kind):
    """Values that mostly fit a type, so that they get past the decoder and into the handler."""
    inspect = msgspec.inspect
    match kind:
        case inspect.StructType(fields=fields):
            return st.fixed_dictionaries(
                {field.name: shaped(field.type) for field in fields if field.required},
                optional={f.name: shaped(f.type) for f in fields if not f.required and f.name != "wait"},
            )
        case inspect.ListType(item_type=item):
            return st.lists(shaped(item), max_size=3)
        case inspect.DictType(value_type=value):
            return st.dictionaries(TEXT, shaped(value), max_size=2)
        case inspect.UnionType(types=types):
            return st.one_of(*map(shaped, types))
    return {inspect.StrType: TEXT, inspect.BoolType: st.booleans(), inspect.NoneType: st.none()}.get(
        type(kind), NUMBERS
    )


@pytest.fixture(scope="module")
def peer(module_peers):
    started = module_peers.start(toml="[limits]\ncontexts = 10000")
    yield started
    assert started.stop() == 0
    assert "Traceback" not in started.log.read_text()
    (started.home / "checkpoint").unlink()
    assert module_peers.embed().status().subjects > 0  # all that was let in can be replayed


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
@settings(fuzz, max_examples=80)
@given(data=st.data())
def test_http_operations(peer, operation, data):
    peer.client.record("node", "good", id="once")
    fields = data.draw(
        shaped(msgspec.inspect.type_info(operation.request)) | st.dictionaries(TEXT, SCALARS, max_size=2)
    )
    if operation.method == "GET":
        response = peer.http.get(operation.path, params=fields)
    else:
        response = peer.http.post(operation.path, content=json.dumps(fields))
    if response.status_code == 200:
        msgspec.json.decode(response.content, type=operation.response)
    else:
        assert response.status_code == 400
        assert response.json()["error"]


@fuzz
@given(st.binary(max_size=60) | st.just(b"[" * 100_000))
def test_http_bodies(peer, body):
    assert peer.http.post("/v1/outcomes", content=b'{"outcomes": [{"subject": "' + body).status_code == 400


@fuzz
@given(
    st.sampled_from(["Check", "Record", "Choose", "Override", "Forgive", "Subjects"]), st.binary(max_size=30)
)
def test_grpc_messages(peer, method, message):
    try:
        peer.channel.unary_unary(f"/troth.v1.Local/{method}")(
            message, metadata=[("authorization", f"Bearer {peer.token}")]
        )
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.INVALID_ARGUMENT


@fuzz
@given(st.data())
def test_settings(tmp_path, data):
    keys = [*Settings.__struct_fields__, *Policy.__struct_fields__, *Limits.__struct_fields__]
    anything = st.recursive(
        SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(keys), inner), max_leaves=4
    )
    given = data.draw(st.dictionaries(st.sampled_from(Settings.__struct_fields__), anything, max_size=2))
    with suppress(troth.InvalidInput):
        assert isinstance(load_settings(tmp_path / "troth.toml", given), Settings)


@settings(fuzz, max_examples=500)
@given(st.text("0123456789abcdef:./[]%@ mhs-²٣", max_size=24))
def test_values(text):
    for canonical in (canonical_subject, canonical_target):
        with suppress(troth.InvalidInput):
            assert canonical(canonical(text)) == canonical(text)
    with suppress(troth.InvalidInput):
        assert parse_duration(text) > 0
    with suppress(troth.InvalidInput):
        assert (
            parse_address(str(parse_address(text, "address")), "address")
            == parse_contact(f"{'a' * 32}@{text}", "peer").address
        )
