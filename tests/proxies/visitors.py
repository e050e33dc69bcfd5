"""Ordinary and hostile visitors, as lines of an access log."""

import time

WHO = "198.51.100.7"
MINUTE = time.time() // 60 * 60


def line(status=401, path="/", who=WHO, user="-", minute=0, end=""):
    stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(MINUTE + 60 * minute))
    return f'{who} - {user} [{stamp}] "GET {path} HTTP/1.1" {status} 5 "-" "agent"{end}\n'


ORDINARY = {
    "a reader": line(200) * 200 + line(404, "/favicon.ico"),
    "missing icons": "".join(line(404, f"/icon-{n}.png") for n in range(4)),
    "a poller of a dead link": "".join(line(404, minute=n // 20 - 100) for n in range(2000)),
    "a crawler": "".join(line(200) * 3 + line(404, f"/{n}") for n in range(10)),
    "a mistyped password": line(200) + line(401) * 3,
    "a git client": "".join(line(401, f"/{n}") + line(200, f"/{n}", user="me") for n in range(50)),
    "our own faults": line(500) * 50 + line(502) * 50,
}
HOSTILE = {
    "a scanner": "".join(line(404, f"/{n}.php") for n in range(20)),
    "a guesser": line(401) * 10,
    "a sender of garbage": line(400) * 20,
    "a guesser who pads": (line(200) * 100 + line(401)) * 20,
    "a guesser with an account": line(401) + line(200, user="me") + line(401, user="admin") * 20,
    "a guesser across a /64": "".join(
        line(200, who=f"2001:db8::{n}") * 5 + line(who=f"2001:db8::{n}") for n in range(20)
    ),
}
