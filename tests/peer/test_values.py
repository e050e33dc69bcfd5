from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from troth.addresses import Address, Contact
from troth.errors import InvalidInput
from troth.values import canonical_subject, canonical_target, parse_duration, printable


@pytest.mark.parametrize(
    ("spelling", "canonical"),
    [
        ("::ffff:203.0.113.9", "203.0.113.9"),
        ("::FFFF:cb00:7109", "203.0.113.9"),
        ("64:ff9b::203.0.113.9", "203.0.113.9"),
        ("2001:DB8:0:1::9", "2001:db8:0:1::/64"),
        ("[2001:0db8:0000:0001:ffff::1]", "2001:db8:0:1::/64"),
        ("fe80::1%eth0", "fe80::/64"),
        ("0::1", "::1"),
        ("Node-7", "Node-7"),
        ("spiffe://example.org/a", "spiffe://example.org/a"),
        ("aa:bb:cc:dd:ee:ff", "aa:bb:cc:dd:ee:ff"),
    ],
)
def test_subjects_have_one_spelling(spelling, canonical):
    assert canonical_subject(spelling) == canonical


@given(st.ip_addresses(v=6), st.sampled_from([16, 48, 64, 127, 128]))
def test_canonical_addresses_are_fixed_points(address: IPv6Address, prefix):
    canonical = canonical_subject(address.exploded, prefix)
    assert canonical_subject(str(address), prefix) == canonical
    assert canonical_subject(canonical, prefix) == canonical


@pytest.mark.parametrize("subject", ["", "  ", "x" * 513, "é" * 257, "a\0b", "\ud800", 7, None])
def test_unusable_subjects_are_refused(subject):
    with pytest.raises(InvalidInput, match="subject"):
        canonical_subject(subject)


@pytest.mark.parametrize(
    ("target", "canonical"),
    [
        ("203.0.113.9/24", "203.0.113.0/24"),
        ("203.0.113.9/32", "203.0.113.9"),
        ("::ffff:203.0.113.0/120", "203.0.113.0/24"),
        ("2001:DB8::1/32", "2001:db8::/32"),
        ("2001:db8::1/128", "2001:db8::/64"),
        ("team/7", "team/7"),
    ],
)
def test_override_targets_have_one_spelling(target, canonical):
    assert canonical_target(target) == canonical


def test_a_mistyped_cidr_is_not_taken_for_a_name():
    with pytest.raises(InvalidInput, match="not a CIDR"):
        canonical_target("203.0.113.0/33")


@pytest.mark.parametrize(("text", "seconds"), [("100ms", 0.1), ("1h30m", 5400), ("7D", 604800), ("45", 45)])
def test_durations(text, seconds):
    assert parse_duration(text) == pytest.approx(seconds)


@pytest.mark.parametrize("text", ["", "soon", "-1h", "0", "nan", "inf", "1h later"])
def test_bad_durations(text):
    with pytest.raises(InvalidInput):
        parse_duration(text)


def test_control_characters_are_spelled_out():
    assert printable("a\x1b[2J\nb\u202eé") == r"a\x1b[2J\nb\u202eé"


@pytest.mark.parametrize(
    ("host", "shown"), [("0.0.0.0", "THIS_HOST"), ("::", "THIS_HOST"), ("::1", "[::1]"), ("db", "db")]
)
def test_an_address_to_pass_on_can_be_dialled_or_says_what_to_fill_in(host, shown):
    assert Contact("id", Address(host, 7400)).to_pass_on() == f"id@{shown}:7400"
