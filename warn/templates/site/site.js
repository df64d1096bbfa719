// Adds searching, sorting and the map's controls. Every page can be read without it.
"use strict";

const ROWS_AT_FIRST = 50;
const MOST_ZOOM = 16;

function element(name, properties) {
  return Object.assign(document.createElement(name), properties);
}

// A search ignores case, accents, spacing and punctuation, as the service does when it matches names.
function fold(text) {
  const plain = { đ: "d", ð: "d", ø: "o", ł: "l", ı: "i" };
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[đðøłı]/g, (letter) => plain[letter])
    .replace(/[\u0300-\u036f]|[^\p{L}\p{N}\p{M}]/gu, "");
}

function searchText(row) {
  const cells = [...row.cells].filter((cell) => cell.className !== "step");
  return [cells[0].dataset.code ?? "", ...cells.map((cell) => cell.textContent)].map(fold).join(" ");
}

// The rows that hold all that was typed as one phrase, with an exact name first. If none does, those with every word.
function matching(rows, typed) {
  const phrase = fold(typed);
  if (!phrase) return rows;
  const has = (row, text) => (row.folded ??= searchText(row)).includes(text);
  const isNamed = (row) => fold(row.cells[0].textContent) === phrase;
  const found = rows.filter((row) => has(row, phrase));
  if (found.length) return [...found.filter(isNamed), ...found.filter((row) => !isNamed(row))];
  const words = typed.split(/\s+/).map(fold);
  return rows.filter((row) => words.every((word) => has(row, word)));
}

// Cells with no value come last, whichever way the column is sorted.
function sorted(rows, column, direction) {
  const { compare } = new Intl.Collator(document.documentElement.lang, { numeric: true });
  const entries = rows.map((row) => ({ row, key: row.cells[column].dataset.order ?? row.cells[column].textContent }));
  const known = entries.filter(({ key }) => key !== "");
  const areNumbers = known.every(({ key }) => !isNaN(key));
  known.sort((one, other) => direction * (areNumbers ? one.key - other.key : compare(one.key, other.key)));
  return [...known, ...entries.filter(({ key }) => key === "")].map(({ row }) => row);
}

function setUpList(table, number) {
  const body = table.tBodies[0];
  const headings = [...table.tHead.rows[0].cells];
  const words = document.body.dataset;
  const search = element("input", { type: "search", placeholder: words.search, ariaLabel: words.search });
  const status = element("span", { className: "note", role: "status" });
  const more = element("button", { type: "button" });
  let rows = [...body.rows];
  let room = ROWS_AT_FIRST;

  function show() {
    const found = matching(rows, search.value);
    // The later rows are only hidden on a screen, so that they are printed.
    found.forEach((row, place) => row.classList.toggle("later", place >= room));
    body.replaceChildren(...found);
    const filter = `${words.only} “${search.value}” (${found.length} / ${rows.length})`;
    status.textContent = found.length ? (found.length < rows.length ? filter : "") : words.nothing;
    more.textContent = `${words.more} (${found.length - room})`;
    more.hidden = found.length <= room;
  }

  headings.forEach((heading, column) => {
    const button = element("button", { type: "button", textContent: heading.textContent });
    heading.replaceChildren(button);
    button.onclick = () => {
      // The first click puts names in the order of the alphabet, and the highest figures first.
      const isFigure = "order" in rows[0].cells[column].dataset;
      const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : isFigure;
      headings.forEach((each) => each.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
      rows = sorted(rows, column, isDescending ? -1 : 1);
      show();
    };
  });
  // After Back, one browser brings back only the box's text and another only the rows. So both are set here.
  function restore() {
    search.value = history.state?.[number] ?? "";
    show();
  }
  search.setAttribute("autocomplete", "off");
  addEventListener("pageshow", ({ persisted }) => persisted && setTimeout(restore));
  search.oninput = show;
  search.addEventListener("keydown", ({ key }) => key === "Enter" && search.value && body.querySelector("a")?.click());
  table.addEventListener("click", () => history.replaceState({ ...history.state, [number]: search.value }, ""));
  more.onclick = () => {
    const firstNew = body.rows[room];
    room *= 10;
    show();
    (firstNew.querySelector("a") ?? table.parentNode).focus();
  };
  // Only a table of places has headings for its rows.
  if (body.querySelector("th")) table.parentNode.before(search, status);
  table.parentNode.after(more);
  restore();
}

// Give the table of districts a column for the map's step, and return the function that fills it.
function followMap(section, data, links) {
  const table = section.querySelector("table");
  const shapes = new Map(links.map((link) => [link.href.baseVal, link.dataset.shape]));
  const heading = table.tHead.rows[0].appendChild(element("th", { className: "step", scope: "col", textContent: "–" }));
  const cells = [...table.tBodies[0].rows].map((row) => [
    row.appendChild(element("td", { className: "step" })),
    shapes.get(row.querySelector("a").getAttribute("href")),
  ]);
  return (step) => {
    section.classList.toggle("stepping", step !== data.overview);
    if (step === data.overview) return;
    heading.firstChild.textContent = step.label;
    for (const [cell, shape] of cells) {
      const [name, figure] = describeShape(data, step, shape);
      const [background, color] = data.colours[step.bands[shape]] ?? [];
      const chip = element("b", { className: "chip", textContent: name });
      Object.assign(chip.style, { background, color });
      cell.replaceChildren(chip, ` ${figure}`);
      cell.dataset.order = step.bands[shape] ?? "";
    }
  };
}

function describeShape(data, step, shape) {
  if (shape === undefined) return ["", "–"];
  const figure = data.texts[step.texts[shape]] ?? "";
  return [data.names[step.bands[shape]] ?? (figure ? "" : data.noData), figure];
}

function setUpMap(map) {
  const find = (selector) => map.querySelector(selector);
  const data = JSON.parse(find("script").textContent);
  const links = [...map.querySelectorAll(".shapes a")];
  const [slider, tip, stage, frame] = ["#step", ".tip", ".stage", ".window"].map(find);
  const showInTable = followMap(document.querySelector("#districts"), data, links);
  let step = data.overview;
  let chosen = null;
  let zoom = 1;
  let target = links.find((link) => link.href.baseVal === data.firstPriority);

  function showStep(index) {
    step = data.steps[index] ?? data.overview;
    slider.value = index ?? data.origin;
    slider.setAttribute("aria-valuetext", step.label);
    map.classList.toggle("stepping", index !== null);
    find("#overview").setAttribute("aria-pressed", index === null);
    find("h3").textContent = step.label;
    showInTable(step);
    for (const link of links) {
      const band = `b${step.bands[link.dataset.shape]}`;
      if (link.getAttribute("class") !== band) link.setAttribute("class", band);
    }
    for (const image of map.querySelectorAll("#surface image")) {
      image.href.baseVal = image.href.baseVal.replace(/\d+-/, `${(index ?? -1) + 1}-`);
    }
    describe();
  }

  function describe() {
    tip.hidden = !chosen;
    find(".outline").replaceChildren(...(chosen ? [chosen.lastChild.cloneNode()] : []));
    if (!chosen) return;
    const { shape, name } = chosen.dataset;
    Object.assign(tip.firstChild, { href: chosen.href.baseVal, textContent: name });
    tip.lastChild.textContent = describeShape(data, step, shape).filter(Boolean).join(". ");
  }

  function choose(event) {
    chosen = event.target.closest(".shapes a");
    chosen?.querySelector("title")?.remove(); // The tip takes its place.
    describe();
    const box = stage.getBoundingClientRect();
    const left = event.clientX - box.left - tip.offsetWidth / 2;
    tip.style.left = `${Math.max(Math.min(left, box.width - tip.offsetWidth), 0)}px`;
    tip.style.top = `${event.clientY - box.top - tip.offsetHeight - 16}px`;
  }

  function middleOf(part) {
    const { x, y, width, height } = part.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  }

  // The middle of a long or bent country can be sea. So a zoom goes to a district: the chosen one, or else the first
  // priority. If the reader has scrolled away from that, it goes to the one nearest to the middle.
  function zoomBy(factor) {
    const [x, y] = middleOf(frame);
    const distance = (link) => Math.hypot(...middleOf(link).map((at, axis) => at - [x, y][axis]));
    const nearest = () => links.map((link) => [distance(link), link]).reduce((a, b) => (b[0] < a[0] ? b : a))[1];
    const reach = [frame.clientWidth / 2, frame.clientHeight / 2];
    const isInView = (link) => link && middleOf(link).every((at, axis) => Math.abs(at - [x, y][axis]) < reach[axis]);
    target = chosen ?? (isInView(target) ? target : nearest());
    zoom = Math.min(Math.max(zoom * factor, 1), MOST_ZOOM);
    map.style.setProperty("--zoom", zoom);
    const [[left, top], [newX, newY]] = [middleOf(target), middleOf(frame)];
    frame.scrollBy(left - newX, top - newY);
    forget();
  }

  function forget() {
    chosen = null;
    describe();
  }

  // A finger cannot hover. So the first tap on a district describes it, and the second opens its page.
  let isTouch = false;
  frame.onpointerdown = (event) => (isTouch = event.pointerType !== "mouse");
  frame.onclick = (event) => {
    if (!isTouch || event.target.closest(".shapes a") === chosen) return;
    event.preventDefault();
    tip.classList.add("tapped");
    choose(event);
  };
  frame.onpointermove = (event) => {
    if (event.pointerType !== "mouse") return;
    tip.classList.remove("tapped");
    choose(event);
  };
  frame.onpointerleave = (event) => event.pointerType === "mouse" && forget();
  frame.onscroll = forget;

  const last = (slider.max = data.steps.length - 1);
  slider.oninput = () => showStep(slider.valueAsNumber);
  // From the overview, the first step back is the origin itself.
  find("#earlier").onclick = () => showStep(Math.max(slider.valueAsNumber - (step !== data.overview), 0));
  find("#later").onclick = () => showStep(Math.min(slider.valueAsNumber + 1, last));
  find("#overview").onclick = () => showStep(null);
  find("#zoom-in").onclick = () => zoomBy(2);
  find("#zoom-out").onclick = () => zoomBy(1 / 2);
  find(".controls").hidden = false;
  showStep(null);
}

document.documentElement.classList.add("starting");
addEventListener("DOMContentLoaded", () => {
  try {
    for (const caution of document.querySelectorAll("[data-stale-after]")) {
      caution.hidden = Date.now() / 1000 < caution.dataset.staleAfter;
    }
    for (const link of document.querySelectorAll("nav a")) {
      if (link.pathname === location.pathname && !link.hash) link.setAttribute("aria-current", "page");
    }
    document.querySelectorAll("#map").forEach(setUpMap);
    document.querySelectorAll(".list table").forEach(setUpList);
    // A table that scrolls sideways must be within the keyboard's reach.
    for (const frame of document.querySelectorAll(".table")) frame.tabIndex = frame.querySelector("a") ? -1 : 0;
  } finally {
    document.documentElement.classList.remove("starting");
  }
});
