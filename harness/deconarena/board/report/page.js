"use strict";

const PNG_SCALE = 2;

function sortBy(heading) {
  const table = heading.closest("table");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : "descending" in heading.dataset;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const key = (row) => {
    const cell = row.cells[heading.cellIndex];
    const value = cell.dataset.value;
    if (value === undefined) return cell.textContent.trim();
    return value === "" ? null : Number(value.replace("inf", "Infinity"));
  };
  // A method without a rank stays under those with one: its values cannot be compared with theirs.
  const unranked = (row) => row.cells[0].dataset.value === "";
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [key(first), key(second)];
    const order = typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b;
    return unranked(first) - unranked(second) || (a === null) - (b === null) || (descending ? -order : order);
  });
  table.tBodies[0].append(...rows);
}

function choose(menu) {
  menu.closest(".chart").querySelectorAll("figure").forEach((figure, at) => {
    figure.hidden = menu.value !== "all" && menu.value !== String(at);
  });
}

function save(figure, kind) {
  const image = figure.querySelector("img");
  const link = document.createElement("a");
  link.download = `${figure.dataset.name}.${kind}`;
  link.href = image.src;
  if (kind === "png") {
    const canvas = document.createElement("canvas");
    canvas.width = PNG_SCALE * image.naturalWidth;
    canvas.height = PNG_SCALE * image.naturalHeight;
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    link.href = canvas.toDataURL("image/png");
  }
  link.click();
}

for (const heading of document.querySelectorAll(".sortable thead th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
for (const menu of document.querySelectorAll(".chart select")) {
  menu.addEventListener("change", () => choose(menu));
  choose(menu);
}
for (const button of document.querySelectorAll("[data-save]")) {
  button.addEventListener("click", () => save(button.closest("figure"), button.dataset.save));
}
