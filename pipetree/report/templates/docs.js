"use strict";
const project = JSON.parse(document.getElementById("data").textContent);
const [main, search, found] = ["main", "search", "found"].map((id) => document.getElementById(id));
const tables = new Map(project.tables.map((table) => [table.name, { ...table, children: [] }]));
for (const table of tables.values()) table.parents.forEach((name) => tables.get(name).children.push(table.name));
const MOST_FOUND = 200;

// Every text enters the page through `append`, so none is ever read as markup.
function make(tag, attributes, ...children) {
  const node = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}
const address = (table, column) => "#" + table + (column ? "/" + encodeURIComponent(column) : "");
const soft = (text) => make("span", { class: "soft" }, text);
const list = (items) => make("ul", {}, items.map((item) => make("li", {}, item)));
const boxes = (names) => list(names.map((name) => make("a", { class: "box", href: address(name) }, name)));

function columnLink(full) {
  const table = full.split(".", 2).join("."), column = full.slice(table.length + 1);
  if (!tables.has(table)) return full;
  if (column !== "?") return make("a", { href: address(table, column) }, table + ".", make("wbr", {}), column);
  const why = tables.get(table).logic.is_python ? "Python logic" : "SQL that cannot be traced";
  return soft(`unknown: ${table} has ${why}`);
}

function columnsOf(table, chosen) {
  const rows = table.columns.map((column) => {
    const links = (label, names) => make("td", { "data-label": label }, names.length && list(names.map(columnLink)));
    const mark = column.name === chosen ? { "aria-current": "true", tabindex: -1 } : {};
    return make("tr", mark, make("th", { scope: "row" }, column.name), make("td", { class: "soft" }, column.type),
      make("td", { class: "text" }, column.description), links("Comes from", column.origins), links("Used by", column.uses));
  });
  const header = ["Column", "Type", "Description", "Comes from", "Used by"].map((name) => make("th", {}, name));
  return [
    rows.length && make("table", {}, make("thead", {}, make("tr", {}, header)), make("tbody", {}, rows)),
    table.has_more_columns && make("p", {}, soft("Not all of its columns are known until it is stored.")),
  ];
}

function tablePage(table, column) {
  const side = (title, names) =>
    make("div", {}, make("h3", {}, `${title} (${names.length})`), names.length ? boxes(names) : soft("no table"));
  const arrow = () => make("span", { class: "arrow soft", "aria-hidden": "true" }, "→");
  return [
    make("h1", { tabindex: -1 }, table.name),
    table.description && make("p", { class: "text", id: "description" }, table.description),
    make("dl", {}, table.facts.flatMap(([key, value]) => [make("dt", {}, key), make("dd", {}, value)])),
    make("h2", {}, "Neighbours"),
    make("div", { class: "neighbours" }, side("Reads", table.parents), arrow(),
      make("strong", { class: "box" }, table.name), arrow(), side("Is read by", table.children)),
    make("h2", {}, "Columns"),
    ...columnsOf(table, column),
    table.checks.length && make("h2", {}, "Checks"),
    list(table.checks.map(([name, outcome]) => [name, soft(` on_fail: ${outcome}`)])),
    table.logic && make("h2", {}, "Logic ", soft(table.logic.file)),
    table.logic && make("pre", { tabindex: 0 }, table.logic.text.trim()),
  ];
}

function drawing({ boxes: placed, curves }) {
  const size = (start, length) => Math.max(...placed.map((box) => box[start] + box[length])) + 8;
  const links = placed.map(([name, x, y, width, height]) =>
    make("svg:a", { href: address(name) }, make("svg:rect", { x, y, width, height, rx: 5 }),
      make("svg:text", { x: x + 9, y: y + 16 }, name),
      make("svg:text", { x: x + 9, y: y + 30, class: "soft" }, tables.get(name).facts[0][1])));
  const paths = curves.map((d) => make("svg:path", { d }));
  return make("div", { class: "pane" }, make("svg:svg", { width: size(1, 3), height: size(2, 4) }, paths, links));
}

function overview() {
  const waves = () => project.waves.map((wave, index) =>
    make("details", {}, make("summary", {}, `Wave ${index + 1} `, soft(`${wave.length} table(s)`)), boxes(wave)));
  return [
    make("h1", { tabindex: -1 }, project.name),
    make("p", {}, soft(`${tables.size} table(s) in ${project.waves.length} wave(s). A table reads only those of earlier waves.`)),
    make("h2", {}, "Tree"),
    ...(project.drawing ? [drawing(project.drawing)] : waves()),
  ];
}

function current() {
  const [name, column = ""] = location.hash.slice(1).split("/");
  try {
    return [tables.get(name), decodeURIComponent(column)];
  } catch {
    return [tables.get(name), ""];
  }
}

// A table whose name has every word comes before one that has them in a description or a column.
function matches(words) {
  const has = (...texts) => words.every((word) => texts.some((text) => (text || "").toLowerCase().includes(word)));
  const byName = [], others = [];
  for (const table of tables.values()) {
    const column = table.columns.find((each) => has(table.name, each.name, each.description));
    if (has(table.name)) byName.push([table]);
    else if (column) others.push([table, column.name]);
    else if (has(table.name, table.description, ...table.facts.map((fact) => fact[1]))) others.push([table]);
  }
  return [...byName, ...others];
}

function showFound() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean), all = matches(words), [shown] = current();
  const rest = all.length > MOST_FOUND ? `; the first ${MOST_FOUND} are listed` : "";
  document.getElementById("count").textContent = `${all.length} table(s)${rest}`;
  found.replaceChildren(...all.slice(0, MOST_FOUND).map(([table, column]) => {
    const marks = { tabindex: -1, ...(table === shown ? { "aria-current": "page" } : {}) };
    const detail = column && make("small", { class: "soft" }, `column ${column}`);
    return make("li", {}, make("a", { href: address(table.name, column), ...marks }, table.name, detail));
  }));
  // The list is one stop for Tab, and the arrows move within it.
  found.querySelector("a")?.setAttribute("tabindex", 0);
}

function show(event) {
  const [table, column] = current();
  main.replaceChildren(...(table ? tablePage(table, column) : overview()).filter(Boolean));
  document.title = table ? `${table.name} · ${project.name}` : project.name;
  showFound();
  if (event || table) (main.querySelector("tr[aria-current]") || main.querySelector("h1")).focus();
}

search.addEventListener("input", showFound);
addEventListener("hashchange", show);
addEventListener("keydown", (event) => {
  const stops = [search, ...found.querySelectorAll("a")], at = stops.indexOf(document.activeElement);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && at !== 0) search.focus(), search.select();
  else if (event.key === "Enter" && at === 0) stops[1]?.click();
  else if (step && at >= 0) stops[at + step]?.focus();
  else return;
  event.preventDefault();
});
show();
