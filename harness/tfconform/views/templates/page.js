"use strict";
const form = document.querySelector("form");
const search = form.querySelector("[type=search]");
const sections = [...document.querySelectorAll(".section")].map((element) => ({
  element,
  count: element.querySelector(".count"),
  label: element.querySelector(".count").textContent,
  items: [...element.querySelectorAll("[data-item]")],
}));
const texts = new Map();

function textOf(item) {
  if (!texts.has(item)) {
    const heading = item.closest("[data-holder]")?.firstElementChild.textContent ?? "";
    texts.set(item, `${heading} ${item.textContent}`.toLowerCase());
  }
  return texts.get(item);
}

// A select or a ticked box keeps the items whose data attribute of that name holds its value.
function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const facets = [...new FormData(form)].filter(([, value]) => value);
  const isFiltered = words.length > 0 || facets.length > 0;
  let total = 0;
  for (const { element, count, label, items } of sections) {
    if (element.hasAttribute("data-unfiltered")) continue;
    let shown = 0;
    for (const item of items) {
      item.hidden = !(
        facets.every(([name, value]) => ` ${item.dataset[name]} `.includes(` ${value} `)) &&
        words.every((word) => textOf(item).includes(word))
      );
      shown += !item.hidden;
    }
    for (const holder of element.querySelectorAll("[data-holder]")) {
      holder.hidden = !holder.querySelector("[data-item]:not([hidden])");
      if (words.length) holder.open = true;
    }
    total += shown;
    count.textContent = isFiltered ? `${shown} of ${items.length} shown` : label;
    // The matrix stays, to say that no rows differ.
    element.hidden = isFiltered && !shown && element.id !== "matrix";
    if (isFiltered) element.open = true;
  }
  form.querySelector("output").value = !isFiltered ? "" : total ? `${total} shown` : "Nothing matches";
}

// Follow a link even into a part that is folded or filtered away.
function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (!target) return;
  if (target.closest("[hidden]")) {
    for (const control of form.querySelectorAll("input, select")) {
      if (control.type === "checkbox") control.checked = false;
      else control.value = "";
    }
    filter();
  }
  for (let node = target; node; node = node.parentElement) {
    if (node.tagName === "DETAILS") node.open = true;
  }
  target.scrollIntoView();
}

form.addEventListener("input", filter);
form.addEventListener("change", filter);
form.addEventListener("reset", () => setTimeout(filter));
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
addEventListener("click", async ({ target }) => {
  if (target.matches("a[href^='#']") && target.hash === location.hash) reveal(target.hash);
  if (target.matches("[data-copy]")) {
    getSelection().selectAllChildren(target.previousElementSibling);
    await navigator.clipboard.writeText(target.previousElementSibling.textContent);
    target.textContent = "Copied";
  }
});
if (form.querySelector("[type=checkbox]:checked")) filter();
reveal(location.hash);
