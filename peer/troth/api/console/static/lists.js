// The pages that are one table each: witnesses, decisions and overrides.

import { h, plain } from "./dom.js";
import { address, duration, whole } from "./format.js";
import {
  badge, contextName, empty, heading, meter, name, noChanges, noticeTable, pagedTable, subjectLink,
} from "./parts.js";

const STATES = { connected: "good", connecting: "plain", refused: "bad", unreachable: "bad", muted: "bad" };

function standing({ blocked, named, proven }) {
  if (blocked) return badge("bad", "blocked");
  return [proven ? badge("info", "proven") : badge("plain", "unproven"), " ", named && badge("plain", "named")];
}

export async function witnesses({ query, read, status }) {
  const all = (await read("witnesses")).witnesses;
  const rows = all.filter(({ witness }) => !query.id || witness === query.id);
  rows.sort((a, b) => a.context.localeCompare(b.context) || b.reliability - a.reliability);
  const connections = new Map(status.connections.map((connection) => [connection.witness, connection]));
  const connection = ({ witness }) => {
    const { state = "none", address, detail } = connections.get(witness) ?? {};
    return h(`span.state.${STATES[state] ?? "plain"}`, { title: address && plain(`${address} ${detail}`.trim()) }, state);
  };
  const columns = [
    ["Witness", ({ witness }) => h("span.id", name(witness))],
    ["Context", ({ context }) => contextName(context), status.contexts.length > 1 ? "" : ".minor"],
    ["Reliability", ({ reliability }) => meter(reliability, "info")],
    ["Standing", standing],
    ["Connection", connection, ".minor"],
    ["Asked", ({ asked }) => whole(asked), ".number.minor"],
    ["Answered", ({ answered }) => whole(answered), ".number.minor"],
    ["Knew", ({ knew }) => whole(knew), ".number.minor"],
  ];
  const none = query.id
    ? empty("No such witness", "This peer keeps nothing under that ID.")
    : empty("No witnesses", "This peer judges by its own outcomes alone. Give ", h("code", "troth serve"), " a ",
        h("code", "--peer"), " or a ", h("code", "--registry"), ".");
  return [
    heading("Witnesses", [
      "A witness earns reliability when its word matches what then happens here. ",
      query.id && h("a", { href: "#/witnesses" }, "Show all witnesses"),
    ]),
    h("section.card", rows.length ? pagedTable("witnesses", query, columns, rows) : none),
  ];
}

export async function decisions({ query, read }) {
  const changed = "changed" in query;
  const notices = changed ? (await read("changes")).events.reverse() : (await read("recent")).decisions;
  const tab = (text, current, parameters) =>
    h("a", { href: address("decisions", parameters), "aria-current": current && "page" }, text);
  const none = changed
    ? noChanges()
    : empty("No checks yet", "Try ", h("code", "troth check SUBJECT"), ".");
  return [
    heading("Decisions", `The latest ${changed ? "changes of decision" : "checks"} since the peer started, newest first.`),
    h("nav.tabs", { "aria-label": "Decisions" }, tab("Recent", !changed), tab("Changed", changed, { changed: 1 })),
    h("section.card", notices.length ? noticeTable(notices) : none),
  ];
}

export async function overrides({ query, read, status }) {
  const rows = (await read("overrides")).overrides;
  const target = ({ subject, context }) =>
    context === null || status.contexts.includes(context)
      ? subjectLink({ subject, context: context ?? status.contexts[0] })
      : name(subject);
  const columns = [
    ["Subject or CIDR", target],
    ["Decision", ({ allow }) => (allow ? badge("good", "allow") : badge("bad", "deny"))],
    ["Context", ({ context }) => (context === null ? h("span.quiet", "all") : contextName(context))],
    ["Expires", ({ expires_in }) => (expires_in === null ? h("span.quiet", "never") : `in ${duration(expires_in)}`)],
  ];
  const none = empty("No overrides", "Set one with ", h("code", "troth allow SUBJECT"), " or ",
    h("code", "troth deny SUBJECT --for 1h"), ".");
  return [
    heading("Overrides", "An operator's own decisions, which win over any evidence."),
    h("section.card", rows.length ? pagedTable("overrides", query, columns, rows) : none),
  ];
}
