"""A peer's settings: `troth.toml`, under whatever the command line or the embedding program gives."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from troth.addresses import Contact, parse_address, parse_contact, parse_id
from troth.engine.policy import Limits, Policies, Policy
from troth.engine.risk import parse_game
from troth.errors import InvalidInput
from troth.models.catalog import parse_model
from troth.store.retention import Retention
from troth.values import MAX_CONTEXT_BYTES, check_name, check_range, parse_duration, quoted

S = TypeVar("S", bound=Struct)

_DURATIONS = ("deadline", "recommendation_ttl", "horizon")


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """The keys that are also flags of `troth serve` carry the flag's name."""

    listen: str | None = None
    advertise: str | None = None
    http: str | None = None
    grpc: str | None = None
    peer: list[str] = []
    """`ID@HOST:PORT`: answered, asked, and trusted from the start."""
    admit: list[str] = []
    """IDs that are answered, and asked as unproven witnesses if they come with an address."""
    trust: list[str] = []
    """IDs that are trusted from the start, but answered only if they are members some other way."""
    registry: list[str] = []
    join: str | None = None
    max_witnesses: int = 32
    """How many of a registry's members to keep connections to. Those named above come on top."""
    ipv6_prefix: int = 64
    shadow: bool = False
    """Shadow mode in every context, whatever its policy says."""
    policy: Policy = field(default_factory=Policy)
    contexts: dict[str, Policy] = {}
    limits: Limits = field(default_factory=Limits)
    log: Retention = field(default_factory=Retention)

    def __post_init__(self) -> None:
        for name in ("listen", "advertise", "http", "grpc"):
            address = getattr(self, name)
            if address is not None and not (name in ("http", "grpc") and address.startswith("unix:")):
                parse_address(address, name)
        self.contacts()
        self.named()
        self.members()
        check_range("ipv6_prefix", self.ipv6_prefix, 16, 128)
        check_range("max_witnesses", self.max_witnesses, 0, 256)
        if self.join is not None and not self.registry:
            raise InvalidInput("join is set, but there is no registry to join")
        if self.advertise is not None and self.listen is None:
            raise InvalidInput("advertise is set, but listen is not: nothing would answer there")
        public = self.advertise or self.listen
        if self.registries() and public and parse_address(public, "advertise").every_interface():
            raise InvalidInput(
                f"other peers cannot dial {public}: set advertise to an address that reaches this one"
            )

    def policies(self) -> Policies:
        def given(policy: Policy) -> Policy:
            return msgspec.structs.replace(policy, shadow=True) if self.shadow else policy

        return Policies(given(self.policy), {name: given(policy) for name, policy in self.contexts.items()})

    def registries(self) -> list[Contact]:
        return [parse_contact(text, "registry") for text in self.registry]

    def contacts(self) -> list[Contact]:
        """The witnesses whose addresses the operator gave."""
        given = [parse_contact(text, "peer") for text in self.peer]
        for key, texts in (("admit", self.admit), ("trust", self.trust)):
            given += [parse_contact(text, key) for text in texts if "@" in text]
        return given

    def named(self) -> frozenset[str]:
        return _ids(self.peer, "peer") | _ids(self.trust, "trust")

    def members(self) -> frozenset[str]:
        return _ids(self.peer, "peer") | _ids(self.admit, "admit")


def _ids(texts: list[str], key: str) -> frozenset[str]:
    return frozenset(parse_id(text.partition("@")[0], key) for text in texts)


def load_settings(path: Path, given: Mapping[str, Any]) -> Settings:
    """Raises InvalidInput, naming the key, for anything unknown or impossible."""
    try:
        table = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except (ValueError, OSError) as error:
        raise InvalidInput(f"cannot read {path}: {error}") from None
    table |= given
    for key in ("peer", "admit", "trust", "registry"):
        if isinstance(table.get(key), str):
            table[key] = [table[key]]

    base = _table(table.get("policy", {}), "[policy]")
    table["policy"] = _convert(base, Policy, "[policy]")
    for key, kind in (("limits", Limits), ("log", Retention)):
        table[key] = _convert(_table(table.get(key, {}), f"[{key}]"), kind, f"[{key}]")
    contexts = {}
    for name, own in _table(table.get("contexts", {}), "[contexts]").items():
        where = f"[contexts.{check_name('context', name, MAX_CONTEXT_BYTES)}]"
        contexts[name] = _convert(base | _table(own, where), Policy, where)
    return _convert(table | {"contexts": contexts}, Settings, "the settings")


def _table(value: object, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidInput(f"{where} must be a table of settings, not {quoted(value)}")
    return value


def _convert(table: dict[str, Any], kind: type[S], where: str) -> S:
    for key in table.keys() - set(kind.__struct_fields__):
        close = difflib.get_close_matches(key, kind.__struct_fields__, 1)
        hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(kind.__struct_fields__)}"
        if kind is Settings and key in Policy.__struct_fields__:
            hint = "it belongs under [policy] or [contexts.NAME]"
        raise InvalidInput(f"unknown key {quoted(key)} in {where}: {hint}")
    try:
        durations = {
            key: parse_duration(table[key], key) for key in _DURATIONS if isinstance(table.get(key), str)
        }
        if isinstance(table.get("game"), dict):
            table = table | {"game": parse_game(table["game"])}
        value = msgspec.convert(table | durations, kind)
        if isinstance(value, Policy):
            parse_model(value.model)
            for key in ("ask_from", "share_with"):
                for peer_id in getattr(value, key) or ():
                    parse_id(peer_id, key)
        return value
    except (msgspec.ValidationError, InvalidInput) as error:
        raise InvalidInput(f"in {where}: {error}") from None
