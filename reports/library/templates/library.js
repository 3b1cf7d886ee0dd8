"use strict";
document.documentElement.classList.add("js");

const PAGE = 200;
const DEFAULTS = { search: "", study: "", prompt: "", config: "", status: "", decided: "", model: "", sort: "-started" };

// Grouping by prompt would break up any other order.
const suitsGroups = (order) => ["-started", "started", "title"].includes(order);
const searchWords = (fields) => fields.search.value.toLowerCase().split(/\s+/);

function readRuns(table) {
  const number = (text) => (text === "" ? null : Number(text));
  return [...table.tBodies].flatMap((body) => {
    const [heading, ...rows] = body.rows;
    const { prompt, words } = body.dataset;
    const title = heading.querySelector("bdi").textContent;
    return rows.map((row) => {
      const { id, config, status, decided, study = "none", started, seconds, cost } = row.dataset;
      return {
        row, heading, prompt, title, config, status, decided, study, words,
        started: number(started),
        seconds: number(seconds),
        cost: number(cost),
        models: row.cells[2].textContent,
        text: `${title} ${id} ${prompt} ${config} ${row.dataset.study ?? ""} ${row.textContent}`.toLowerCase(),
      };
    });
  });
}

// An unknown cost or time comes last in both directions: it is neither the cheapest nor the dearest.
function comparison(order) {
  const key = order.replace("-", "");
  const direction = order.startsWith("-") ? -1 : 1;
  const { compare } = new Intl.Collator();
  return ({ [key]: one }, { [key]: other }) => {
    if (one === null || other === null) return (one === null) - (other === null);
    return direction * (typeof one === "number" ? one - other : compare(one, other));
  };
}

function select(runs, fields) {
  const words = searchWords(fields);
  const wanted = ["study", "prompt", "config", "status", "decided"].map((key) => [key, fields[key].value]);
  const model = fields.model.value;
  const found = runs.filter(
    (run) =>
      wanted.every(([key, value]) => !value || run[key] === value) &&
      (!model || run.models.split("\n").includes(model)) &&
      words.every((word) => run.text.includes(word) || run.words.includes(word)),
  );
  found.sort(comparison(fields.sort.value));
  return fields.grouped.checked ? [...Map.groupBy(found, (run) => run.prompt).values()].flat() : found;
}

function show(table, runs) {
  table.replaceChildren(table.tHead);
  let body;
  runs.forEach((run, index) => {
    if (run.prompt !== runs[index - 1]?.prompt) {
      body = table.createTBody();
      body.append(run.heading.cloneNode(true));
    }
    body.append(run.row);
  });
  table.classList.add("paged");
}

// A study is listed if it matches by itself or through one of its runs.
function showStudies(found, fields) {
  const rows = [...document.querySelectorAll("#studies tr[data-study]")];
  const withRuns = new Set(found.map((run) => run.study));
  const needsRun = ["prompt", "config", "status", "decided", "model"].some((key) => fields[key].value);
  for (const row of rows) {
    const { study, words } = row.dataset;
    const text = `${words} ${row.textContent.toLowerCase()}`;
    const matches = ["", study].includes(fields.study.value) && searchWords(fields).every((word) => text.includes(word));
    row.hidden = !(withRuns.has(study) || (matches && !needsRun));
  }
  if (rows.length) document.getElementById("no-study").hidden = rows.some((row) => !row.hidden);
}

function queryOf(fields, limit) {
  const query = new URLSearchParams();
  for (const [key, usual] of Object.entries(DEFAULTS)) {
    if (fields[key].value !== usual) query.set(key, fields[key].value);
  }
  if (fields.grouped.checked !== suitsGroups(fields.sort.value)) query.set("grouped", fields.grouped.checked);
  if (limit > PAGE) query.set("shown", limit);
  return String(query);
}

function fill(fields, query) {
  for (const [key, usual] of Object.entries(DEFAULTS)) {
    fields[key].value = query.get(key) ?? usual;
    if (fields[key].selectedIndex === -1) fields[key].value = usual;
  }
  fields.grouped.checked = query.has("grouped") ? query.get("grouped") === "true" : suitsGroups(fields.sort.value);
}

// Other pages link here with no query, so the tab keeps the last one. A browser may forbid its storage.
function tabStorage() {
  try {
    return sessionStorage ?? {};
  } catch {
    return {};
  }
}

addEventListener("DOMContentLoaded", () => {
  const table = document.getElementById("run-table");
  if (!table) return;
  const [form, more, clear] = ["filters", "more", "clear"].map((id) => document.getElementById(id));
  const fields = form.elements;
  const runs = readRuns(table);
  const storageKey = `filters of ${location.pathname}`;
  let limit;

  function update(newLimit) {
    limit = newLimit;
    const found = select(runs, fields);
    show(table, found.slice(0, limit));
    showStudies(found, fields);
    more.hidden = found.length <= limit;
    const [matching, all] = [found.length, runs.length].map((count) => count.toLocaleString("en"));
    fields.count.value = found.length
      ? `${matching} of ${all} runs${more.hidden ? "" : `; the first ${limit} are shown`}`
      : "No run matches.";
    const query = queryOf(fields, limit);
    clear.hidden = !queryOf(fields, PAGE);
    tabStorage()[storageKey] = query;
    history.replaceState(null, "", `${location.pathname}${query && "?"}${query}${location.hash}`);
  }

  function restore(text) {
    const query = new URLSearchParams(text);
    fill(fields, query);
    update(Math.max(PAGE, Number(query.get("shown")) || 0));
  }

  form.addEventListener("input", ({ target }) => {
    if (target === fields.sort && !suitsGroups(target.value)) fields.grouped.checked = false;
    update(PAGE);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => update(limit + PAGE));
  clear.addEventListener("click", () => restore(""));
  restore(location.search || tabStorage()[storageKey]);
});
