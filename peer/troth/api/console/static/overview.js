// The first page, and the banners that stand above every page.

import { foreign, h } from "./dom.js";
import { address, count, duration, whole } from "./format.js";
import { badge, card, contextName, figures, heading, name, noChanges, noticeTable } from "./parts.js";

const SHOWN = 8;
const REMEDY = /troth forgive --since \w+$/;

export const banner = (tone, title, ...text) => h(`div.banner.${tone}`, h("strong", title), h("div", text));

export function banners({ problems, shadow, contexts }, onOverview) {
  const alarm = problems.find((problem) => REMEDY.test(problem));
  const others = problems.filter((problem) => problem !== alarm);
  const where =
    shadow.length === contexts.length
      ? "every context"
      : shadow.map((context, at) => [at > 0 && ", ", foreign(context)]);
  const listed = onOverview
    ? h("ul", others.map((problem) => h("li", foreign(problem))))
    : h("a", { href: "#/" }, "See the overview");
  return [
    alarm && banner("bad", "Alarm", alarm.replace(REMEDY, ""), h("code", alarm.match(REMEDY)[0])),
    others.length > 0 && banner("warn", count(others.length, "problem"), listed),
    shadow.length > 0 &&
      banner("info", "Shadow mode", "Everyone is allowed in ", where, ". ",
        h("a", { href: address("subjects", { denied: 1 }) }, "See who would be denied")),
  ];
}

export async function overview({ read, status }) {
  const [{ decisions }, { events }] = await Promise.all([read("recent"), read("changes")]);
  const connected = status.connections.filter(({ state }) => state === "connected").length;
  const refused = decisions.filter(({ kind }) => kind !== "allowed").length;
  const link = (href, text) => h("a", { href }, text);
  const contextLink = (context) => link(address("subjects", { context }), contextName(context));
  return [
    heading(
      ["Overview", !status.problems.length && badge("good", "no problems")],
      `Troth ${status.version}, up ${duration(status.uptime)}.`,
    ),
    figures(
      ["Subjects", link("#/subjects", whole(status.subjects)), `in ${count(status.contexts.length, "context")}`],
      [
        status.shadow.length ? "Denied, or would be" : "Denied",
        link("#/decisions", decisions.length ? whole(refused) : "–"),
        decisions.length ? `of the last ${count(decisions.length, "check")}` : "no checks yet",
      ],
      ["Witnesses", link("#/witnesses", whole(connected)), `of ${whole(status.connections.length)} connected`],
      ["Recommendations", whole(status.recommendations), "held from witnesses"],
    ),
    card(
      "Changed decisions",
      events.length > SHOWN && link(address("decisions", { changed: 1 }), "See more"),
      events.length ? noticeTable(events.slice(-SHOWN).reverse()) : noChanges(),
    ),
    card("This peer", null, h("dl.facts", [
      ["ID", name(status.id)],
      ["Answers", status.listen ? [name(status.listen), `with ${count(status.askers, "peer")} asking`] : "nobody: it has no --listen"],
      ["Registry", foreign(status.registry ?? "none")],
      ["Contexts", status.contexts.map(contextLink)],
    ].map(([term, value]) => [h("dt", term), h("dd", value)]))),
  ];
}
