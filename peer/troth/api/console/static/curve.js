// The Beta distribution over a subject's quality, as a chart that stretches to any width.

import { h, svg } from "./dom.js";
import { fixed, percent } from "./format.js";

const STEPS = 200;
const EDGE = 0.002; // the density may be infinite at 0 and 1

const spaced = (from, to) => Array.from({ length: STEPS + 1 }, (_, at) => from + ((to - from) * at) / STEPS);

export function curve({ explanation: { alpha, beta, decision }, interval: [low, high], break_even }, tone) {
  const logDensity = (quality) => {
    const x = Math.min(Math.max(quality, EDGE), 1 - EDGE);
    return (alpha - 1) * Math.log(x) + (beta - 1) * Math.log(1 - x);
  };
  // The interval gets points of its own, or a long record's narrow peak would fall between two.
  const inside = spaced(low, high);
  const everywhere = [...spaced(0, 1), ...inside].sort((a, b) => a - b);
  const peak = Math.max(...everywhere.map(logDensity));
  const line = (qualities) => qualities.map((x) => `${x},${1 - 0.96 * Math.exp(logDensity(x) - peak)}`).join(" ");
  const area = (name, qualities) =>
    svg("polygon", { class: name, points: `${qualities[0]},1 ${line(qualities)} ${qualities.at(-1)},1` });
  const marker = (name, x, text) => {
    const side = x > 0.6 ? "before" : "after";
    return h(`span.marker.${name}.${side}`, { style: { left: percent(x) } }, h("span", `${text} ${fixed(x)}`));
  };
  const description =
    `Beta(${fixed(alpha)}, ${fixed(beta)}). The shaded 90% interval puts its rate of good outcomes ` +
    `between ${fixed(low)} and ${fixed(high)}.`;
  return h(
    `figure.curve.${tone}`,
    h("div.plot",
      svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": description },
        area("all", everywhere), area("likely", inside), svg("polyline", { points: line(everywhere) })),
      marker("even", break_even, "break-even"),
      marker("trust", decision.trust, "trust")),
    h("div.axis", { "aria-hidden": true }, ["0", "0.25", "0.5", "0.75", "1"].map((tick) => h("span", h("span", tick)))),
    h("figcaption.note", description),
  );
}
