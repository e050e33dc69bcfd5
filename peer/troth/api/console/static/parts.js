// Pieces that several pages share.

import { foreign, h, plain } from "./dom.js";
import { address, fixed, moment, percent, whole } from "./format.js";

export const PAGE_SIZE = 50;

export const heading = (title, lead) => h("header.heading", h("h1", title), h("p", lead));
export const badge = (tone, text) => h(`span.badge.${tone}`, text);
export const note = (...text) => h("p.note", text);
export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));
export const card = (title, aside, ...content) =>
  h("section.card", h("header", h("h2", title), aside && h("span.aside", aside)), content);

export const figures = (...items) =>
  h("dl.figures", items.map(([name, value, detail]) => h("div", h("dt", name), h("dd", value), h("dd.note", detail))));

export const name = (text) => h("span.name", { title: plain(text) }, foreign(text));
export const contextName = (text) => h("span.context", { title: plain(text) }, foreign(text));
export const subjectLink = ({ subject, context }) =>
  h("a.row-link", { href: address("subject", { name: subject, context }) }, name(subject));
export const witnessLink = (id) =>
  h("a.name", { href: address("witnesses", { id }), title: id }, `${id.slice(0, 10)}…`);
export const time = (unixSeconds) => h("time", moment(unixSeconds));

const KINDS = {
  allowed: ["good", "allow"],
  denied: ["bad", "deny"],
  would_deny: ["warn", "would deny"],
  alarm: ["bad", "alarm"],
};

function standing(decision) {
  if (decision.rule === "shadow") return KINDS.would_deny;
  if (decision.allow) return KINDS.allowed;
  return decision.response && decision.response !== "deny" ? ["warn", decision.response] : KINDS.denied;
}

export const tone = (decision) => standing(decision)[0];
export const verdict = (decision) => badge(tone(decision), plain(standing(decision)[1]));
export const rule = (decision) => decision.rule.replaceAll("_", " ");

/** A number from 0 to 1, beside its bar. */
export const meter = (value, tone) =>
  h("span.meter", h("span.track", h(`span.fill.${tone}`, { style: { width: percent(value) } })), fixed(value));

/** Columns are `[title, cell, classes]`. `.number` aligns right, and `.minor` goes on narrow screens. */
export function table(columns, rows) {
  const head = columns.map(([title, , classes = ""]) => h(`th${classes}`, { scope: "col" }, title));
  const line = (row) => h("tr", columns.map(([, cell, classes = ""]) => h(`td${classes}`, cell(row))));
  return h("div.table", h("table", h("thead", h("tr", head)), h("tbody", rows.map(line))));
}

export function offsetOf(query) {
  const page = Math.min(Math.max(Number.parseInt(query.page, 10) || 1, 1), 1e9);
  return (page - 1) * PAGE_SIZE;
}

export function pager(page, query, total) {
  const offset = offsetOf(query);
  if (!offset && total <= PAGE_SIZE) return null;
  const [current, last] = [offset / PAGE_SIZE + 1, Math.max(Math.ceil(total / PAGE_SIZE), 1)];
  const step = (text, to) =>
    to >= 1 && to <= last && to !== current
      ? h("a", { id: `to-${text}`, href: address(page, { ...query, page: to > 1 && to }) }, text)
      : h("span.off", text);
  const shown = `${whole(offset + 1)}–${whole(Math.min(offset + PAGE_SIZE, total))} of ${whole(total)}`;
  return h(
    "nav.pager",
    { "aria-label": "More rows" },
    h("span.note", offset < total ? shown : "This page is past the end"),
    [step("First", 1), step("Previous", current - 1), step("Next", current + 1), step("Last", last)],
  );
}

/** A table of rows that are all at hand. */
export function pagedTable(page, query, columns, rows) {
  const offset = offsetOf(query);
  return [table(columns, rows.slice(offset, offset + PAGE_SIZE)), pager(page, query, rows.length)];
}

export const noChanges = () =>
  empty("Nothing has changed", "A subject appears here when it is first denied, or allowed again.");

export function noticeTable(notices) {
  const about = (cell) => (notice) => notice.decision && cell(notice.decision);
  const kind = (notice) =>
    notice.decision && notice.kind !== "would_deny" ? verdict(notice.decision) : badge(...KINDS[notice.kind]);
  return table(
    [
      ["Time", (notice) => time(notice.time)],
      ["Decision", kind],
      ["Subject", ({ decision, message }) => (decision ? subjectLink(decision) : h("span.prose", message))],
      ["Context", about((decision) => contextName(decision.context)), ".minor"],
      ["Trust", about((decision) => fixed(decision.trust)), ".number.minor"],
      ["Reason", about((decision) => foreign(decision.reason)), ".prose.minor"],
    ],
    notices,
  );
}
