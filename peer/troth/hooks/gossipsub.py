"""The py-libp2p hook: gates a topic's messages by their author, and records the validator's verdicts.

The subject is the peer ID that signed the message. Whoever forwarded it is neither judged nor checked:
a relay may be honest and lack our validator, libp2p's plaintext handshake lets anyone claim a relay's ID,
and libp2p remembers a refusal, so a denied relay could suppress good messages by delivering them first.
"""

import inspect
from collections.abc import Awaitable, Callable
from hashlib import sha256

import msgspec

try:
    import trio
    from libp2p.peer.id import ID
    from libp2p.pubsub.pb.rpc_pb2 import Message
    from libp2p.pubsub.pubsub import Pubsub
except ModuleNotFoundError as error:
    error.add_note("This hook needs the `libp2p` extra: pip install '.[libp2p]' in a clone")
    raise

from troth.errors import InvalidInput
from troth.hooks.guard import Guard

Validator = Callable[[ID, Message], bool | Awaitable[bool | None] | None]
"""Takes the forwarder and the message. True accepts, False rejects, and None drops it without blame."""

_CHECKS_AT_ONCE = 40


def guard_topic(pubsub: Pubsub, topic: str, validator: Validator, guard: Guard | None = None) -> None:
    """Use in place of `pubsub.set_topic_validator`. The validator may be a plain or an async function."""
    if not pubsub.strict_signing:
        raise InvalidInput("the hook needs strict_signing: without it, anyone can publish in another's name")
    guard = guard or Guard()
    # Not Trio's default limiter: the application may keep those threads busy for longer than a message waits.
    threads = trio.CapacityLimiter(_CHECKS_AT_ONCE)

    async def verdict_on(forwarder: ID, message: Message) -> bool | None:
        verdict = validator(forwarder, message)
        return await verdict if inspect.isawaitable(verdict) else verdict

    async def guarded(forwarder: ID, message: Message) -> bool:
        author = ID(message.from_id)  # libp2p has verified the signature before it calls a validator
        if author == pubsub.my_id:
            return bool(await verdict_on(forwarder, message))
        visit = await trio.to_thread.run_sync(guard.admit, author.to_base58(), limiter=threads)
        if not visit.allow:
            return False
        try:
            verdict = await verdict_on(forwarder, message)
        except BaseException:
            visit.finish("own_fault")
            raise
        if verdict is not None:
            visit.finish("good" if verdict else "bad", id=_signed_digest(message))
        return bool(verdict)

    pubsub.set_topic_validator(topic, guarded, is_async_validator=True)


def _signed_digest(message: Message) -> str:
    """Covers only what the author signed, so that no replay or altered copy makes a message count twice."""
    return sha256(msgspec.msgpack.encode((message.seqno, list(message.topicIDs), message.data))).hexdigest()
