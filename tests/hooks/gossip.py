"""Real libp2p hosts on loopback, with no discovery."""

import traceback
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import trio
from libp2p import new_host
from libp2p.peer.peerinfo import PeerInfo
from libp2p.pubsub.gossipsub import PROTOCOL_ID, GossipSub
from libp2p.pubsub.pb.rpc_pb2 import RPC
from libp2p.pubsub.pubsub import Pubsub
from libp2p.tools.anyio_service import background_trio_service
from multiaddr import Multiaddr

TOPIC = "news"


class Node:
    def __init__(self, pubsub, subscription):
        self.pubsub, self.subscription = pubsub, subscription
        self.id = pubsub.my_id.to_base58()
        self.validated, self.handled = [], []
        push = pubsub.push_msg

        async def noting(forwarder, message):
            await push(forwarder, message)
            self.handled.append(message)

        pubsub.push_msg = noting

    def validate(self, _, message):
        self.validated.append(message.data)
        return {b"news": True, b"spam": False, b"stale": None}[message.data]

    async def join(self, other):
        await self.pubsub.host.connect(PeerInfo(other.pubsub.my_id, other.pubsub.host.get_addrs()))
        for near, far in ((self, other), (other, self)):
            await near.pubsub.wait_for_subscription(far.pubsub.my_id, TOPIC, 60)
            await until(lambda near=near, far=far: far.pubsub.my_id in near.pubsub.router.mesh[TOPIC])

    async def publish(self, data, to):
        """Returns when `to` has dealt with the message."""
        await self.pubsub.publish(TOPIC, data)
        published = [each for each in self.handled if each.from_id == self.pubsub.my_id.to_bytes()][-1]
        await until(lambda: published in to.handled)

    async def inject(self, messages, to):
        """Send messages as they are, whoever made them."""
        self.pubsub.router.send_rpc(to.pubsub.my_id, RPC(publish=messages))
        await until(lambda: all(to.handled.count(each) >= messages.count(each) for each in messages))

    def delivered(self):
        """A message that has been `handled` is in the subscription already, or never will be."""
        messages = []
        with suppress(trio.WouldBlock):
            while True:
                messages.append(self.subscription.receive_channel.receive_nowait().data)
        return messages


async def until(condition):
    with trio.fail_after(60):
        while not condition():
            await trio.sleep(0.01)


@asynccontextmanager
async def network(size):
    async with AsyncExitStack() as stack:
        nodes = []
        for _ in range(size):
            host = new_host(enable_mDNS=False, enable_upnp=False)
            await stack.enter_async_context(host.run([Multiaddr("/ip4/127.0.0.1/tcp/0")]))
            router = GossipSub([PROTOCOL_ID], 3, 2, 4, heartbeat_interval=0.1, spam_protection_enabled=False)
            pubsub = Pubsub(host, router, validation_timeout=60, validation_cache_ttl=0)
            await stack.enter_async_context(background_trio_service(pubsub))
            await stack.enter_async_context(background_trio_service(router))
            await pubsub.wait_until_ready()
            nodes.append(Node(pubsub, await pubsub.subscribe(TOPIC)))
        try:
            yield nodes
        except Exception:
            traceback.print_exc()  # the nurseries nest it deeper than Python will print
            raise
