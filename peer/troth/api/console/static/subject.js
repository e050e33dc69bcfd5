// One subject: the decision, and everything that went into it.

import { curve } from "./curve.js";
import { foreign, h } from "./dom.js";
import { address, amount, count, duration, fixed, moment, percent, whole } from "./format.js";
import {
  badge, card, empty, figures, meter, note, pagedTable, rule, table, time, tone, verdict, witnessLink,
} from "./parts.js";

const MARKS = 60;
const ASKS_SHOWN = 3;

export async function subject({ query, read }) {
  const portrait = await read("subject", { subject: query.name ?? "", context: query.context ?? "default" });
  const { explanation, history } = portrait;
  const { decision } = explanation;
  return [
    h("header.heading",
      h("h1.subject", h("span.name", foreign(decision.subject)), verdict(decision)),
      h("p", h("span.reason", foreign(decision.reason)), " Rule: ", rule(decision), ". Context: ",
        h("a", { href: address("subjects", { context: decision.context }) }, foreign(decision.context)), ".")),
    figures(
      ["Trust", fixed(decision.trust), "that the next outcome is good"],
      ["Uncertainty", fixed(decision.uncertainty), "1 with no evidence"],
      ["Confidence", fixed(decision.confidence), "that trust is right to within 0.2"],
      ["Base rate", fixed(explanation.base_rate), "expected without evidence"],
    ),
    h("div.columns",
      card("Quality", ["model: ", foreign(explanation.model)], curve(portrait, tone(decision))),
      h("div.stack", ownEvidence(explanation, history), actions(portrait))),
    words(explanation),
    past(history, query),
  ];
}

function outcome({ kind, value }) {
  if (kind !== "rated") return ["plain", kind.replace("_", " ")];
  return value === 1 ? ["good", "good"] : value === 0 ? ["bad", "bad"] : ["warn", fixed(value)];
}

function ownEvidence({ own }, history) {
  const mark = (past) => {
    const [tone, text] = outcome(past);
    return h(`span.${past.forgiven ? "plain" : tone}`, { title: `${text}, ${moment(past.time)}` });
  };
  const marks = history.slice(0, MARKS).reverse().map(mark);
  return card(
    "Own evidence",
    own.age !== null && `latest ${duration(own.age)} ago`,
    h("div.body",
      own.age === null
        ? note("None: no good or bad outcome of it counts here.")
        : h("p", h("strong", amount(own.good)), " good and ", h("strong", amount(own.bad)), " bad"),
      marks.length > 0 && h("div.marks", { role: "img", "aria-label": "The latest outcomes, oldest first" }, marks),
      own.availability < 1 && note(`Reached ${Math.round(100 * own.availability)}% of the time.`)),
  );
}

function actions({ explanation: { actions, decision }, break_even }) {
  const asks = actions.filter(({ witness }) => witness).sort((a, b) => b.value - a.value);
  const shown = [...actions.filter(({ witness }) => !witness), ...asks.slice(0, ASKS_SHOWN)];
  const best = shown.reduce((a, b) => (b.value > a.value ? b : a));
  const line = (each) =>
    h("li",
      h("span", each.action, " ", each.witness && witnessLink(each.witness), " ", each === best && badge("plain", "best")),
      h("span.number", fixed(each.value)));
  const overruled = best.action === (decision.allow ? "decline" : "transact");
  const explores = decision.allow && best.action === "transact" && decision.trust < break_even;
  return card("Value of each action", "over all deals to come",
    h("div.body", h("ul.actions", shown.map(line)),
      asks.length > ASKS_SHOWN && note(`${count(asks.length - ASKS_SHOWN, "other ask")}, worth no more.`),
      explores && note("Trust is below break-even, but a deal is worth the risk for what it would teach."),
      overruled && note(`The ${rule(decision)} rule comes before these.`)));
}

function said({ good, bad }) {
  if (!(good + bad)) return h("span.quiet", "knows nothing");
  return h("span.meter",
    h("span.track.split", h("span.fill.good", { style: { width: percent(good / (good + bad)) } })),
    `${amount(good)} good, ${amount(bad)} bad`);
}

function words({ witnesses }) {
  if (!witnesses.length) {
    return card("What witnesses say", null,
      empty("No witness has spoken of it", "The console asks nobody. A check does, when an answer is worth its cost."));
  }
  return card("What witnesses say", "weight: the evidence added, in outcomes", table([
    ["Witness", (word) => witnessLink(word.witness)],
    ["Its word", said],
    ["Age", (word) => word.good + word.bad > 0 && duration(word.age), ".number.minor"],
    ["Reliability", (word) => meter(word.reliability, "info"), ".minor"],
    ["Weight", (word) => fixed(word.weight), ".number"],
  ], witnesses));
}

function past(history, query) {
  if (!history.length) return card("History", null, empty("No outcomes", "The log holds none for it in this context."));
  const optional = (text) => text && h("span.clipped", foreign(text));
  return card("History", `the latest ${whole(history.length)}, newest first`, pagedTable("subject", query, [
    ["Time", (past) => time(past.time)],
    ["Outcome", (past) => [badge(...outcome(past)), " ", past.forgiven && badge("plain", "forgiven")]],
    ["Weight", (past) => past.weight.toLocaleString("en"), ".number"],
    ["Source", (past) => optional(past.source), ".quiet.minor"],
    ["ID", (past) => optional(past.id), ".quiet.minor"],
  ], history));
}
