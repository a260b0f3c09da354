"use strict";

const PAGE = 25;
const MOST_CHANGES = 500;
// Control characters and direction overrides are spelled out, as in a terminal.
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

// The one place that makes elements. Strings become text nodes, so nothing in the data is ever markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children.flat(Infinity).filter(Boolean)) {
    const spell = (char) => "\\u" + char.charCodeAt(0).toString(16).padStart(4, "0");
    element.append(typeof child === "string" ? child.replace(UNPRINTABLE, spell) : child);
  }
  return element;
}

const number = (count) => count.toLocaleString("en");
const slug = (name) => name.toLowerCase().replace(/[ _]/g, "-");
const badge = (text, look = slug(text)) => make("span", `badge ${look}`, text);
const own = (text) => make("bdi", "", text);
const code = (text) => make("code", "", text);
const quiet = (...parts) => make("span", "quiet", parts.filter(Boolean).flatMap((part, n) => (n ? [" · ", part] : [part])));
const stamp = (row, ...more) => quiet(code(row.id.slice(0, 8)), row.time.slice(0, 10), ...more);
const lines = (rows) => make("ul", "", rows.map((row) => make("li", "", row)));
const part = (title, content) => make("div", "", make("h3", "", title), content);
const cited = (evidence = []) => evidence.map((each) => [" ", make("code", "quiet", each)]);

// The inside is made when it is first opened.
function folding(head, inside) {
  const details = make("details", "", make("summary", "", head));
  details.addEventListener("toggle", () => details.append(make("div", "body", inside())), { once: true });
  return make("li", "", details);
}

const statuses = (commit) => [...new Set(commit.changes.map(([, status]) => status))];

function commitRow(commit) {
  const badges = statuses(commit).map((status) => badge(status));
  const head = [make("bdi", "title", commit.subject), badges, commit.merge && badge("merge", "exempt")];
  return folding([head, stamp(commit, own(commit.author))], () => {
    const shown = commit.changes.slice(0, MOST_CHANGES);
    const hidden = commit.changes.length - shown.length;
    return [
      lines(shown.map(([path, status, detail]) => [badge(status), " ", code(path), " ", make("bdi", "quiet", detail)])),
      hidden > 0 && quiet(`and ${number(hidden)} more; ao audit --json lists them all`),
      !shown.length && quiet("It changes nothing of its own."),
    ];
  });
}

function standing(intent) {
  if (intent.state === "imported") return "imported";
  return intent.verdicts?.findLast((verdict) => !verdict.doubt)?.result ?? "no verdict";
}

function intentRow(intent) {
  const result = standing(intent);
  const badges = [badge(result, result === "no verdict" ? "exempt" : slug(result))];
  if (intent.state && intent.state !== result) badges.push(badge(intent.state, "exempt"));
  const criterion = (each) => [make("strong", "", each.id), " ", own(each.text), " ", each.check && code(`$ ${each.check}`)];
  return folding([make("bdi", "title", intent.title), badges, stamp(intent)], () => [
    quiet(["by ", own(intent.by)], intent.item && ["item ", own(intent.item)], intent.scope && ["scope ", code(intent.scope.join(", "))]),
    intent.criteria && part("Criteria", lines(intent.criteria.map(criterion))),
    intent.non_goals && part("Non-goals", lines(intent.non_goals.map(own))),
    intent.verdicts && part("Verdicts", intent.verdicts.toReversed().map(verdictBlock)),
  ]);
}

function verdictBlock(verdict) {
  const { reasons = [], checks = [], judges = [], paths, changed } = verdict;
  const look = verdict.doubt ? "exempt" : slug(verdict.result);
  const check = (run) => [
    `${run.criterion ?? "required check"} ${run.outcome}: `, code(run.command), run.tail && make("pre", "", run.tail),
  ];
  const judged = ({ judge, answers, findings = [] }) => [
    ["Judged by ", own(judge)],
    ...answers.map((each) => [own(each.id), " ", badge(each.result), " ", own(each.reason), cited(each.evidence)]),
    ...findings.map((each) => ["Finding: ", own(each.summary), cited(each.evidence)]),
  ];
  const more = changed > paths.length && ` and ${number(changed - paths.length)} more`;
  return make(
    "div", `verdict ${look}`,
    badge(verdict.result + (verdict.doubt ? `, ${verdict.doubt}` : ""), look), " ",
    stamp(verdict, ["written by ", own(verdict.authors.join(", "))]),
    lines([...reasons.map(own), ...checks.map(check), ...judges.flatMap(judged)]),
    make("p", "quiet", code(paths.join(", ")), more),
  );
}

function learningRow(learning) {
  const where = learning.paths && code(learning.paths.join(", "));
  const from = learning.intent && ["from intent ", code(learning.intent.slice(0, 8))];
  return make(
    "li", "plain",
    make("p", "", learning.state && [badge(learning.state, "exempt"), " "], own(learning.text)),
    make("p", "", stamp(learning, learning.kind, where, from)),
  );
}

const strings = (value) => (typeof value === "object" ? Object.values(value ?? {}).map(strings).join("\n") : value);

function unpack(slice) {
  const packed = atob(slice.textContent);
  const bytes = new Uint8Array(packed.length);
  for (let index = 0; index < packed.length; index++) bytes[index] = packed.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function show(name, draw, tags) {
  const [search, choice, list, status, more] = ["input", "select", "ul", "[role=status]", "button"].map((selector) =>
    document.querySelector(`#${name} ${selector}`),
  );
  if (!search) return;
  const waiting = [...document.querySelectorAll(`script[data-list=${name}]`)];
  const entries = [];
  let matches = [];
  let wanted = PAGE;

  function matching(among) {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = choice.value;
    return among.filter(({ row, text }) => (!chosen || tags(row).includes(chosen)) && words.every((word) => text.includes(word)));
  }

  function fill() {
    const added = matches.slice(list.children.length, wanted).map(({ row }) => draw(row));
    list.append(...added);
    more.hidden = list.children.length === matches.length;
    const count = `${number(list.children.length)} of ${number(matches.length)}`;
    status.textContent = waiting.length ? "Loading…" : matches.length ? count : "Nothing matches.";
    return added;
  }

  function filter() {
    [matches, wanted] = [matching(entries), PAGE];
    list.replaceChildren();
    fill();
  }

  search.addEventListener("input", filter);
  choice.addEventListener("change", filter);
  more.addEventListener("click", () => {
    wanted += PAGE;
    // The button may vanish, so the keyboard goes on from the first new row.
    const [first] = fill();
    const target = first.querySelector("summary") ?? Object.assign(first, { tabIndex: -1 });
    target.focus();
  });
  while (waiting.length) {
    const arrived = (await unpack(waiting[0])).map((row) => ({ row, text: strings(row).toLowerCase() }));
    waiting.shift().remove();
    entries.push(...arrived);
    matches.push(...matching(arrived));
    fill();
  }
}

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("#intents input");
  if (event.key === "/" && search && !event.target.matches("input, select") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});

show("commits", commitRow, statuses);
show("intents", intentRow, (intent) => [standing(intent)]);
show("learnings", learningRow, (learning) => [learning.kind]);
