// The list of subjects.

import { foreign, h, plain } from "./dom.js";
import { address, count, fixed, whole } from "./format.js";
import {
  PAGE_SIZE, contextName, empty, heading, meter, offsetOf, pager, rule, subjectLink, table, tone, verdict,
} from "./parts.js";

const TYPING_PAUSE = 150;

const COLUMNS = [
  ["Subject", subjectLink],
  ["Context", (decision) => contextName(decision.context), ".minor"],
  ["Decision", verdict],
  ["Trust", (decision) => meter(decision.trust, tone(decision))],
  ["Uncertainty", (decision) => fixed(decision.uncertainty), ".number.minor"],
  ["Outcomes", (decision) => whole(decision.outcomes), ".number.minor"],
  ["Rule", rule, ".quiet.minor"],
];

/** Drawn apart from the results, so that typing goes on while they load. */
export function filters({ query, status, refine }) {
  let timer;
  const apply = () => {
    clearTimeout(timer);
    if (form.isConnected) refine(address("subjects", Object.fromEntries(new FormData(form))));
  };
  const input = () => {
    clearTimeout(timer);
    timer = setTimeout(apply, TYPING_PAUSE);
  };
  const submit = (event) => {
    event.preventDefault();
    apply();
  };
  const option = (context) => h("option", { value: context, selected: context === query.context }, plain(context));
  const form = h(
    "form.filters",
    { role: "search", input, submit },
    h("input", {
      id: "search", name: "search", type: "search", value: query.search, maxlength: 512, autocomplete: "off",
      spellcheck: "false", placeholder: "Search subjects  ( / )", "aria-label": "Search subjects",
    }),
    h("select", { name: "context", "aria-label": "Context" },
      h("option", { value: "" }, "All contexts"), status.contexts.map(option)),
    h("label", h("input", { type: "checkbox", name: "denied", value: 1, checked: "denied" in query }), "Denied only"),
  );
  return [heading("Subjects", "Everyone that this peer has dealt with, as they stand now."), form];
}

export async function subjects({ query, read, status }) {
  const { search = "", context } = query;
  const denied = "denied" in query;
  const found = await read("subjects", {
    search, denied, offset: offsetOf(query), limit: PAGE_SIZE, ...(context && { context }),
  });
  if (!found.total) return h("section.card", nothing(search, denied, context ? [context] : status.contexts));
  return [
    h("p.note.total", { role: "status" }, count(found.total, denied ? "denied subject" : "subject")),
    h("section.card", table(COLUMNS, found.subjects), pager("subjects", query, found.total)),
  ];
}

function nothing(search, denied, contexts) {
  if (search.trim()) {
    const lookUp = (context, at) => [
      at > 0 && ", ", h("a", { href: address("subject", { name: search, context }) }, foreign(context)),
    ];
    return empty(
      denied ? "No denied subject matches" : "No subject matches",
      "Only subjects with outcomes here are listed. See how ", h("code", foreign(search)), " stands in ",
      contexts.slice(0, 8).map(lookUp), ".",
    );
  }
  if (denied) return empty("Nobody is denied", "Every subject with outcomes here is allowed.");
  return empty("No outcomes yet", "Store one with ", h("code", "troth record SUBJECT good"), ".");
}
