"use strict";
document.documentElement.classList.add("js");

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byHash = (hash) => document.getElementById(hash.slice(1));

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function restorePassages(within) {
  for (const pointer of all(".again", within)) {
    const source = byHash(pointer.hash);
    restorePassages(source);
    pointer.replaceWith(source.textContent);
  }
}

// Going to a place, and back

function reveal(hash) {
  const target = byHash(hash);
  if (!target) return;
  const card = target.closest(".card");
  if (card) for (const other of all(".card")) other.open = other === card;
  const tab = target.closest("[data-tab]");
  if (tab) tab.parentElement.querySelector(`[value="${tab.dataset.tab}"]`).checked = true;
  const isCard = card === target.parentElement;
  (isCard ? card : target).scrollIntoView();
  if (!isCard) target.tabIndex = -1;
  (isCard ? card.firstElementChild : target).focus({ preventScroll: true });
}

// Cards and tabs change the page's height, so a scroll position alone would not be the reader's place.
history.scrollRestoration = "manual";
const SWITCHES = { open: ".card", checked: ".tab-list input" };

function rememberPlace(link) {
  const place = { top: scrollY, link: all("a").indexOf(link) };
  for (const [name, selector] of Object.entries(SWITCHES)) place[name] = all(selector).map((each) => each[name]);
  history.replaceState(place, "");
}

function arrive() {
  const place = history.state;
  if (!place) return reveal(location.hash);
  for (const [name, selector] of Object.entries(SWITCHES)) {
    all(selector).forEach((each, at) => (each[name] = place[name][at]));
  }
  scrollTo(0, place.top);
  // The browser moves the focus to the address's own target first.
  setTimeout(() => all("a")[place.link]?.focus({ preventScroll: true }));
}

const cellOf = (card) => document.querySelector(`.cell[href="#${card.lastElementChild.id}"]`);

function showCardState(card) {
  cellOf(card).ariaCurrent = card.open ? "true" : null;
  const button = document.getElementById("all-cards");
  if (button) button.textContent = document.querySelector(".card:not([open])") ? "Open all cards" : "Close all cards";
}

// Side by side. The comparisons come with the page; side_by_side.py says what they hold.

const FIELDS = ["number", "title", "owner", "days", "after", "description", "done"];
const IN_SUMMARY = 5;
let comparisons;

function side(entry = [], marks, tag, from, to) {
  const fields = entry.map((place, at) => {
    const text = comparisons.texts[place];
    const letters = [...text];
    const pieces = (marks?.[at] ?? []).map((length, turn) => {
      const piece = letters.splice(0, length).join("");
      return turn % 2 ? element(tag, "", piece) : piece;
    });
    return text && element("span", `field-${FIELDS[at]}`, ...pieces, letters.join(""));
  });
  return element("span", "side", ...fields.slice(from, to));
}

function comparedRow([kind, older, newer, removed, added, note], swapped) {
  const sides = (...range) => {
    const { entries } = comparisons;
    const both = [side(entries[older], removed, "del", ...range), side(entries[newer], added, "ins", ...range)];
    return swapped ? both.reverse() : both;
  };
  const heading = [element("span", "kind", note ? `${kind}, ${note}` : kind), ...sides(0, IN_SUMMARY)];
  const texts = sides(IN_SUMMARY);
  if (!texts.some((each) => each.textContent)) return element("div", `row ${kind}`, element("div", "sides", ...heading));
  const row = element("details", `row ${kind}`, element("summary", "sides", ...heading), element("div", "sides", ...texts));
  row.open = kind !== "kept" && matchMedia("(min-width: 721px)").matches;
  return row;
}

function compare(panel, changed) {
  comparisons ??= JSON.parse(panel.querySelector("script").textContent);
  const [left, right] = all("select", panel);
  const pair = (one, other) => comparisons.pairs[`${one} ${other}`];
  const goesWith = (choice) => (option) => pair(option.index, choice.selectedIndex) ?? pair(choice.selectedIndex, option.index);
  const [fixed, other] = changed === left ? [left, right] : [right, left];
  if (!goesWith(fixed)(other.selectedOptions[0])) [...other.options].findLast(goesWith(fixed)).selected = true;
  const swapped = !pair(left.selectedIndex, right.selectedIndex);
  const lists = goesWith(right)(left.selectedOptions[0]);
  all(".rows", panel).forEach((rows, at) => rows.replaceChildren(...lists[at].map((row) => comparedRow(row, swapped))));
  const count = (kind) => `${lists[0].filter((row) => row[0] === kind).length} ${kind}`;
  const counts = ["kept", "changed", "added", "dropped"].map(count).join(", ");
  panel.querySelector("output").value = `From ${swapped ? "right to left" : "left to right"}: ${counts}.`;
}

addEventListener(
  "toggle",
  ({ target }) => {
    if (target.matches(".exchange[open]")) restorePassages(target);
    if (target.matches("#compare[open]")) compare(target);
    if (target.matches(".card")) showCardState(target);
  },
  { capture: true },
);

addEventListener("change", ({ target }) => {
  if (target.matches("#compare select")) compare(target.closest("#compare"), target);
});

addEventListener("click", (event) => {
  const { target } = event;
  const link = target.closest("a");
  if (link) rememberPlace(link);
  if (link?.matches("[href^='#']") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    // A link to the present address would add nothing to the history, and Back would skip this place.
    if (link.hash === location.hash) history.pushState(null, "");
    else location.hash = link.hash;
    reveal(link.hash);
  }
  if (target.matches("#all-cards")) {
    const open = Boolean(document.querySelector(".card:not([open])"));
    for (const card of all(".card")) card.open = open;
  }
  // A closed card is hidden, so the focus goes back to its cell.
  const closing = target.closest(".card[open] > summary");
  if (closing) cellOf(closing.parentElement).focus();
});

addEventListener("scrollend", () => rememberPlace(document.activeElement));
addEventListener("popstate", arrive);
addEventListener("DOMContentLoaded", arrive);
