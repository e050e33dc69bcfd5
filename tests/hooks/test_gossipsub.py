from importlib.util import find_spec

import pytest

from tests.support import PATIENT_TOML, await_connection, needs
from troth import InvalidInput
from troth.hooks import Guard

if find_spec("libp2p"):
    import trio
    from libp2p.pubsub.pb.rpc_pb2 import Message

    from tests.hooks.gossip import TOPIC, network
    from troth.hooks.gossipsub import guard_topic


@pytest.fixture(autouse=True)
def _libp2p():
    needs(find_spec("libp2p"), "the libp2p extra")


def test_a_spammer_caught_by_one_node_is_refused_by_another(peers):
    witness = peers.start("first", toml=f"admit = [{peers.id('second')!r}]")
    asker = peers.start("second", "--peer", witness.contact, toml=PATIENT_TOML)
    await_connection(asker.client, witness.id)

    async def story(first_guard, second_guard):
        async with network(4) as (first, second, spammer, honest):
            guard_topic(first.pubsub, TOPIC, first.validate, first_guard)
            guard_topic(second.pubsub, TOPIC, second.validate, second_guard)
            await spammer.join(first)
            for _ in range(8):
                await spammer.publish(b"spam", to=first)
                assert first_guard.flush()
            assert 0 < len(first.validated) < 8
            assert witness.client.check(spammer.id).outcomes == len(first.validated)

            await spammer.join(second)
            await honest.join(second)
            for author in (spammer, honest):
                await author.publish(b"news", to=second)
            assert second.delivered() == second.validated == [b"news"]
            decision = asker.client.check(spammer.id)
            assert (decision.allow, decision.rule, decision.outcomes) == (False, "hearsay", 0)

    with Guard(home=witness.home, timeout=30) as first, Guard(home=asker.home, timeout=30) as second:
        trio.run(story, first, second)


def test_nobody_is_framed_by_a_forwarded_forged_or_replayed_message(guard, recorded):
    async def story():
        async with network(3) as (judge, relay, author):

            async def validate(forwarder, message):
                await trio.lowlevel.checkpoint()
                return judge.validate(forwarder, message)

            guard_topic(judge.pubsub, TOPIC, validate, guard)
            await author.join(relay)
            await author.publish(b"spam", to=relay)
            genuine = relay.handled[-1]
            await relay.join(judge)
            await relay.inject([genuine] * 5, to=judge)
            await author.publish(b"stale", to=judge)
            await author.publish(b"makes the validator raise", to=judge)

            forgeries = []
            for victim in (author, relay, judge):
                for signature in (b"", genuine.signature):
                    forgeries.append(forged := Message())
                    forged.CopyFrom(genuine)
                    forged.from_id, forged.signature = victim.pubsub.my_id.to_bytes(), signature
                    forged.seqno = bytes([len(forgeries)] * 8)
            await relay.inject(forgeries, to=judge)
            await judge.pubsub.publish(TOPIC, b"news")

            assert judge.validated.count(b"spam") > 1
            assert judge.delivered() == [b"news"]
            assert recorded(author.id) == ["bad", "own_fault"]
            assert recorded(relay.id) == recorded(judge.id) == []

    trio.run(story)


def test_an_application_that_fills_its_thread_pool_loses_no_message(guard):
    async def story():
        async with network(2) as (node, author):
            guard_topic(node.pubsub, TOPIC, node.validate, guard)
            await author.join(node)
            threads = trio.to_thread.current_default_thread_limiter()
            threads.total_tokens = 1
            async with threads:
                await author.publish(b"news", to=node)
            assert node.delivered() == [b"news"]

    trio.run(story)


def test_with_the_peer_down_only_fail_open_delivers(tmp_path):
    async def story():
        async with network(2) as (node, author):
            await author.join(node)
            for fail_open in (False, True):
                guard = Guard(home=tmp_path, fail_open=fail_open, good_per_minute=0)
                guard_topic(node.pubsub, TOPIC, node.validate, guard)
                await author.publish(b"news", to=node)
                assert node.delivered() == [b"news"] * fail_open

            node.pubsub.strict_signing = False
            with pytest.raises(InvalidInput, match="strict_signing"):
                guard_topic(node.pubsub, TOPIC, node.validate)

    trio.run(story)
