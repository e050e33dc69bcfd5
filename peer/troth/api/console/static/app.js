// Which page to show, keeping it fresh, signing in, and the keyboard.

import { foreign, h, plain, present } from "./dom.js";
import { decisions, overrides, witnesses } from "./lists.js";
import { banner, banners, overview } from "./overview.js";
import { empty } from "./parts.js";
import { SignedOut, Unreachable, forgetKey, hasKey, read, signIn } from "./peer.js";
import { subject } from "./subject.js";
import { filters, subjects } from "./subjects.js";

const REFRESH_EVERY = 5000;

const PAGES = new Map([
  ["", { title: "Overview", draw: overview }],
  // A listing reads every subject, so it is drawn only on request.
  ["subjects", { title: "Subjects", draw: subjects, controls: filters, still: true }],
  ["subject", { title: "Subject", draw: subject, under: "subjects" }],
  ["witnesses", { title: "Witnesses", draw: witnesses }],
  ["decisions", { title: "Decisions", draw: decisions }],
  ["overrides", { title: "Overrides", draw: overrides }],
]);
const MISSING = { title: "No such page", draw: () => empty("No such page", h("a", { href: "#/" }, "Go to the overview")) };

const $ = (selector) => document.querySelector(selector);
const [main, controls, content] = [$("main"), h("div"), h("div.stack")];
let loading = null; // aborts the requests under way
let undrawn = false; // the peer was away when this address was opened
let wantsSearch = false;

/** Put in new children unless they are the same, and keep the focus where it was. */
function update(parent, ...children) {
  const next = parent.cloneNode();
  next.append(...present(children));
  if (next.isEqualNode(parent)) return;
  const focused = parent.contains(document.activeElement) && document.activeElement;
  parent.replaceChildren(...next.childNodes);
  if (!focused) return;
  const same = (link) => (focused.id ? link.id === focused.id : link.href === focused.href);
  ([...parent.querySelectorAll("a")].find(same) ?? main).focus({ preventScroll: true });
}

function setSignedIn(signedIn) {
  for (const part of [main, $("#top nav"), $("#tools")]) part.hidden = !signedIn;
  $("#sign-in").hidden = signedIn;
  $("#sign-out").hidden = !hasKey();
  if (signedIn) return;
  for (const part of [controls, content, $("#banners")]) part.replaceChildren();
  document.title = "Sign in · Troth";
  $("#token").focus();
}

function arrive(name, page, query) {
  document.title = `${name === "subject" && query.name ? plain(query.name) : page.title} · Troth`;
  for (const link of $("#top nav").children) link.ariaCurrent = link.hash === `#/${page.under ?? name}` ? "page" : null;
  const paging = content.querySelector(".pager")?.contains(document.activeElement);
  (paging ? content.lastChild : document.body).scrollIntoView();
  if (wantsSearch) $("#search")?.focus();
  else if (!content.contains(document.activeElement)) main.focus({ preventScroll: true });
  wantsSearch = false;
}

function refine(address) {
  history.replaceState(null, "", address);
  show("refine");
}

/** `why` is "arrive" at a new address, "refine" as the filters change, or "refresh". */
async function show(why) {
  loading?.abort();
  const { signal } = (loading = new AbortController());
  const [, name, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const page = PAGES.get(name) ?? MISSING;
  const query = Object.fromEntries(new URLSearchParams(search));
  const given = { query, refine, read: (what, parameters) => read(what, parameters, signal) };
  main.ariaBusy = why !== "refresh";
  let drawn, error;
  try {
    given.status = await given.read("status");
    if (!(why === "refresh" && page.still)) drawn = await page.draw(given);
  } catch (thrown) {
    error = thrown;
  }
  if (signal.aborted) return;
  loading = null;
  main.ariaBusy = false;
  undrawn = error instanceof Unreachable && why !== "refresh";
  if (error instanceof SignedOut) {
    if (hasKey()) $("#refusal").textContent = "This browser's key is no longer good.";
    forgetKey();
    return setSignedIn(false);
  }
  setSignedIn(true);
  if (error instanceof Unreachable) {
    update($("#banners"), banner("bad", "No connection", `${error.message} What you see may be out of date.`));
    return;
  }
  if (given.status) update($("#banners"), banners(given.status, name === ""));
  if (error) drawn = h("section.card", empty("This cannot be shown", foreign(error.message)));
  if (why === "arrive") controls.replaceChildren(...((given.status && page.controls?.(given)) ?? []));
  if (drawn) update(content, drawn);
  if (why === "arrive") arrive(name, page, query);
}

async function enter(credential, refusal) {
  try {
    await signIn(credential);
    $("#refusal").textContent = "";
  } catch (error) {
    $("#refusal").textContent = error instanceof SignedOut ? refusal : error.message;
  }
}

async function follow() {
  const ticket = location.hash.match(/^#ticket=(.*)/)?.[1];
  if (ticket !== undefined) {
    history.replaceState(null, "", "#/");
    await enter({ ticket }, "That link was used already, or has expired.");
  }
  show("arrive");
}

function refresh() {
  const wanted = $("#live").ariaPressed === "true" && !document.hidden && !main.hidden;
  const selecting = String(getSelection()) !== ""; // a redraw would lose the selection
  if (wanted && !loading && !selecting) show(undrawn ? "arrive" : "refresh");
}

function goToSearch() {
  if ($("#search")) return $("#search").select();
  wantsSearch = true;
  location.hash = "#/subjects";
}

function press(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || main.hidden) return;
  const typing = target.matches("input[type=search], select");
  const rows = [...content.querySelectorAll(".row-link")];
  const at = rows.indexOf(target);
  // Elsewhere the arrows scroll, and in a field the letters are text.
  const steps = {
    ...((at >= 0 || target.id === "search") && { ArrowDown: 1, ArrowUp: -1 }),
    ...(!typing && { j: 1, k: -1 }),
  };
  if (key in steps) {
    const above = steps[key] < 0 ? $("#search") : null;
    (rows[at + steps[key]] ?? above)?.focus();
    event.preventDefault();
  } else if (key === "/" && !typing) {
    goToSearch();
    event.preventDefault();
  }
}

$("#sign-in").addEventListener("submit", async (event) => {
  event.preventDefault();
  const token = $("#token").value.trim();
  $("#token").value = "";
  await enter({ token }, "That is not this peer's token.");
  if (hasKey()) show("arrive");
});
$("#sign-out").addEventListener("click", () => {
  forgetKey();
  show("arrive");
});
$("#live").addEventListener("click", ({ target }) => {
  const live = target.ariaPressed !== "true";
  [target.ariaPressed, target.textContent] = [live, live ? "Live" : "Paused"];
  refresh();
});
addEventListener("hashchange", follow);
addEventListener("keydown", press);
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, REFRESH_EVERY);
main.append(controls, content);
follow();
