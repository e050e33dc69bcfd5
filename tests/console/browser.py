"""Chromium, kept off the network, and where to point it."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program("chromium"), args=[*QUIET, "--no-proxy-server"]
        )


def address(peer, page=""):
    return f"http://{peer.info['http']}/console#/{page}"


def bearer(peer):
    return {"Authorization": f"Bearer {peer.token}"}
