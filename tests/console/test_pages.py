"""The console in Chromium, on real peers."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.console.browser import address, bearer
from tests.support import PATIENT_TOML, await_connection, contact, record
from troth import Outcome

ODD_CONTEXT = '"><b>\u202e' + "M" * 110
ODD_NAMES = {
    "<img src=x onerror=alert(1)>": "<img src=x onerror=alert(1)>",
    "a&b=c#d%20+?/..": "a&b=c#d%20+?/..",
    " a\u202egpj\n\x1b[31m\u200b": r"\x20aU+202Egpj\nU+001B[31mU+200B",
    "W" * 512: "W" * 512,
}


@pytest.fixture(scope="module")
def peer(module_peers):
    witness = module_peers.embed("witness", admit=[module_peers.id("peer")])
    record(witness, "cheat", "bad", 20)
    peer = module_peers.start("peer", "--peer", contact(witness), toml=PATIENT_TOML)
    client = peer.client
    await_connection(client, witness.id)
    client.check("cheat")
    record(client, "cheat", "bad", 4, source="<i>audit</i>")
    client.record_many(Outcome(f"node-{number:03}", "good", "relay") for number in range(120))
    for name in ODD_NAMES:
        record(client, name, "bad", 6, context=ODD_CONTEXT, source=name[:200])
        client.check(name, ODD_CONTEXT)
        client.deny(name, ODD_CONTEXT, duration="2h")
    return peer


def visit(tab, peer, page=""):
    tab.set_extra_http_headers(bearer(peer))
    tab.goto(address(peer, page))


def test_the_printed_link_signs_in_once(tab, peer):
    link = peer.cli("console").stdout.strip()
    assert peer.token not in link
    tab.goto(link)
    expect(tab.locator("main")).to_contain_text(peer.id)
    assert tab.url == address(peer)
    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_label("Token")).to_be_focused()
    assert peer.id not in tab.content()
    tab.goto(link)
    expect(tab.get_by_role("alert")).to_contain_text("used already")


def test_the_form_keeps_the_token_nowhere(tab, peer):
    requests = []
    tab.on("request", lambda request: requests.append(request))
    tab.goto(address(peer, "subject?name=cheat"))
    for token in ("wröng→", peer.token + " "):
        tab.get_by_label("Token").fill(token)
        tab.keyboard.press("Enter")
        if peer.token not in token:
            expect(tab.get_by_role("alert")).to_contain_text("not this peer's token")
    expect(tab.locator("main h1")).to_contain_text("cheat")
    tab.reload()
    expect(tab.locator("main h1")).to_contain_text("cheat")

    kept = tab.context.storage_state()
    assert not kept["cookies"]
    assert peer.token not in str([kept, peer.log.read_text(), [request.url for request in requests]])
    assert all(request.url.startswith(f"http://{peer.info['http']}/console") for request in requests)
    assert not any(request.headers.get("referer") for request in requests)
    assert [r.url.rpartition("/")[2] for r in requests if r.method != "GET"] == ["sign-in"]


def test_searching_and_paging_by_keyboard(tab, peer):
    visit(tab, peer)
    expect(tab.locator("main h1")).to_contain_text("Overview")
    tab.keyboard.press("/")
    expect(tab.get_by_role("searchbox")).to_be_focused()
    tab.keyboard.type("NODE-")
    expect(tab.locator(".pager")).to_contain_text("1–50 of 120")
    tab.get_by_role("link", name="Last").press("Enter")
    expect(tab.locator(".row-link")).to_have_count(20)
    tab.reload()
    expect(tab.get_by_role("searchbox")).to_have_value("NODE-")
    for key in ("/", "ArrowDown", "j", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("main h1")).to_contain_text("node-101")

    visit(tab, peer, "subjects?context=default")
    expect(tab.get_by_label("Context")).to_have_value("default")
    tab.get_by_label("Context").select_option("")
    tab.get_by_label("Denied only").check()
    expect(tab.locator(".total")).to_have_text(f"{1 + len(ODD_NAMES)} denied subjects")
    tab.get_by_role("searchbox").fill("nobody")
    expect(tab.locator(".empty")).to_contain_text("No denied subject matches")


def test_a_subjects_page_agrees_with_explain(tab, peer):
    explanation = peer.client.explain("cheat")
    decision, (word,) = explanation.decision, explanation.witnesses
    visit(tab, peer, "subject?name=cheat")
    expect(tab.locator("h1 .badge")).to_have_text("deny")
    expect(tab.locator(".reason")).to_have_text(decision.reason)
    expect(tab.locator(".marker.trust")).to_have_text(f"trust {decision.trust:.2f}")
    expect(tab.locator(".marker.even")).to_have_text("break-even 0.80")
    expect(tab.locator("tr", has_text="0 good, 20 bad")).to_contain_text(f"{word.weight:.2f}")
    expect(tab.locator("tr", has_text="<i>audit</i>")).to_have_count(4)
    expect(tab.locator(".actions li", has_text="best")).to_contain_text("decline")
    tab.get_by_title(word.witness).click()
    expect(tab.locator("tr", has_text="default")).to_contain_text(f"{word.reliability:.2f}")


def test_the_curve_peaks_at_the_mode(tab, peer):
    peer.client.record_many(Outcome("mixed", number % 7 > 0) for number in range(1, 41))
    explanation = peer.client.explain("mixed")
    visit(tab, peer, "subject?name=mixed")
    points = [point.split(",") for point in tab.locator("polyline").get_attribute("points").split()]
    peak = float(min(points, key=lambda point: float(point[1]))[0])
    mode = (explanation.alpha - 1) / (explanation.alpha + explanation.beta - 2)
    assert peak == pytest.approx(mode, abs=0.005)


def test_odd_names_stay_text_and_fit_a_phone(tab, peer):
    def shows(selector, texts):
        for text in texts:
            expect(tab.locator(selector, has_text=text).first).to_have_text(text)
        assert not tab.locator("main img, main b, main i").count()
        assert not re.search("[\u202e\x1b\u200b]", tab.locator("body").text_content() + tab.title())
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375

    tab.set_viewport_size({"width": 375, "height": 700})
    listing = "subjects?" + urlencode({"context": ODD_CONTEXT})
    for page in ("decisions", "overrides", "decisions?changed=1", listing):
        visit(tab, peer, page)
        expect(tab).to_have_title(re.compile(page.partition("?")[0], re.IGNORECASE))
        shows(".row-link", ODD_NAMES.values())
    for shown in ODD_NAMES.values():
        tab.locator(".row-link", has_text=shown).click()
        shows("h1 .name", [shown])
        expect(tab.locator("main")).to_contain_text("0 good and 6 bad")
        tab.go_back()


def test_a_new_peer_then_the_alarm_then_no_peer(tab, peers):
    peer = peers.start("peer", "--shadow")
    tab.clock.install()
    for page, advice in {
        "subjects": "troth record",
        "witnesses": "--peer",
        "decisions": "troth check",
        "overrides": "troth allow",
        "subject?name=x&context=typo": "no context 'typo'",
        "nonsense": "No such page",
        "": "Nothing has changed",
    }.items():
        visit(tab, peer, page)
        expect(tab.locator(".empty")).to_contain_text(advice)
    expect(tab.locator("#banners")).to_contain_text("Shadow mode")

    for number in range(6):
        record(peer.client, f"node-{number}", "good", 30)
        record(peer.client, f"node-{number}", "bad", 12)
    tab.clock.fast_forward(5000)
    expect(tab.locator(".banner.bad code")).to_contain_text("troth forgive --since")
    expect(tab.locator("tr", has_text="node-5")).to_contain_text("would deny")

    peer.kill()
    tab.get_by_role("link", name="Witnesses").click()
    expect(tab.locator("#banners")).to_contain_text("No connection")
