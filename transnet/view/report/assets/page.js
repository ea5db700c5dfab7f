// What every page has: figures and tables to take away.

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

const toolButton = (label, onclick) => element("button", { type: "button", className: "tool", onclick }, label);
const tools = (...buttons) => element("div", { className: "tools" }, ...buttons);

// What a figure or a table is called as a file. No two have the same name.
const takenNames = [];
function fileName(node, extension) {
  const name = node.closest("[data-name]")?.dataset.name || (node.closest("section")?.id ?? "report");
  const earlier = takenNames.filter((taken) => taken === name + extension).length;
  takenNames.push(name + extension);
  return `${name}${earlier ? `-${earlier + 1}` : ""}${extension}`;
}

function save(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A picture that the script drew, as a file. Its look is all in attributes, so it needs no style sheet.
function saveSvg(name, svg) {
  const copy = svg.cloneNode(true), { width, height } = svg.viewBox.baseVal;
  copy.querySelectorAll(".reach, .now").forEach((part) => part.remove());
  copy.setAttribute("width", `${width}pt`);
  copy.setAttribute("height", `${height}pt`);
  save(`${name}.svg`, new XMLSerializer().serializeToString(copy), "image/svg+xml");
}

const wrapped = (text, most) => text.match(new RegExp(`\\S.{0,${most - 1}}(?=\\s|$)|\\S+`, "g")) ?? [];

// A chart as a file that says whose it is.
function captioned(chart, caption) {
  const copy = chart.cloneNode(true), { x, y, width, height } = chart.viewBox.baseVal;
  const lines = wrapped(caption, Math.floor(width / 6.5));
  const row = (words, i) => `<text x="${x + 4}" y="${y + height + 14 * (i + 1)}" font-size="11">${escaped(words)}</text>`;
  copy.insertAdjacentHTML("beforeend", lines.map(row).join(""));
  copy.setAttribute("viewBox", `${x} ${y} ${width} ${height + 14 * lines.length + 6}`);
  return copy;
}

// A network as a file that stands alone: the drawing as it is shown, and below it its key, its weights and a caption.
function networkFigure(picture, caption, key = picture) {
  const drawing = picture.querySelector(".network"), copy = drawing.cloneNode(true), box = drawing.viewBox.baseVal;
  const looks = { opacity: ".knocked", fill: ".knocked path", stroke: ".knocked path", "stroke-dasharray": ".knocked path", "text-decoration": ".knocked text" };
  for (const [property, selector] of Object.entries(looks)) {
    const shown = drawing.querySelectorAll(selector);
    copy.querySelectorAll(selector).forEach((part, i) => part.setAttribute(property, getComputedStyle(shown[i]).getPropertyValue(property)));
  }
  const edges = [...drawing.querySelectorAll(".edge")].filter(({ dataset }) => !("missed" in dataset));
  const symbols = drawing.matches(".matrix") ? [] : [...key.querySelectorAll(".key li")];
  const rows = [
    ...symbols.map(({ firstChild, lastChild }) => [lastChild.textContent, firstChild.innerHTML]),
    ...edges.map(({ dataset, classList }) => [dataset.tip + (classList.contains("knocked") ? " (knocked out)" : "")]),
    ...wrapped(caption, 56).map((words) => [words]),
  ];
  const row = ([words, sample], i) =>
    `<g transform="translate(${box.x + 4} ${box.y + box.height + 12 * (i + 1)})">${sample ?? ""}` +
    `<text x="${sample ? 30 : 0}" y="3" fill="#1d252c" font-size="8" text-anchor="start">${escaped(words)}</text></g>`;
  copy.insertAdjacentHTML("beforeend", rows.map(row).join(""));
  const width = Math.max(box.width, ...rows.map(([words, sample]) => 5 * words.length + (sample ? 38 : 8)));
  copy.setAttribute("viewBox", `${box.x} ${box.y} ${width} ${box.height + 12 * (rows.length + 1)}`);
  return copy;
}

function delimited(rows, separator) {
  const needsQuotes = (text) => text.includes(separator) || text.includes('"');
  const quoted = (text) => (needsQuotes(text) ? `"${text.replaceAll('"', '""')}"` : text);
  return rows.map((row) => row.map(String).map(quoted).join(separator) + "\n").join("");
}

for (const image of document.querySelectorAll("figure img")) {
  const link = { className: "tool", href: image.src, download: fileName(image, ".svg") };
  image.closest("figure").append(tools(element("a", link, "Download SVG")));
}

for (const holder of document.querySelectorAll("[data-rows]")) {
  const rows = JSON.parse(holder.dataset.rows);
  const isExcerpt = "excerpt" in holder.dataset, name = fileName(holder, isExcerpt ? "-shown.csv" : ".csv");
  const copyWords = isExcerpt ? "Copy these rows" : "Copy table";
  const copy = toolButton(copyWords, async () => {
    await navigator.clipboard.writeText(delimited(rows, "\t"));
    copy.textContent = "Copied";
    setTimeout(() => (copy.textContent = copyWords), 2000);
  });
  copy.hidden = !navigator.clipboard;
  // Without the byte order mark, Excel misreads names in other scripts.
  const download = () => save(name, "\ufeff" + delimited(rows, ","), "text/csv");
  const whole = element("span", { className: "small", hidden: !isExcerpt }, `The whole table is ${holder.dataset.name}.csv, in the results folder.`);
  holder.after(tools(copy, toolButton(isExcerpt ? "Download these rows" : "Download CSV", download), whole));
}

for (const text of document.querySelectorAll("pre[data-file]")) {
  const download = () => save(text.dataset.file, text.textContent, "text/plain");
  text.closest("details").after(tools(toolButton(`Download ${text.dataset.file}`, download)));
}

// Selected rows are copied as numbers that a spreadsheet reads, and not as they are typeset.
document.addEventListener("copy", (event) => {
  const selection = getSelection();
  if (!selection.rangeCount) return;
  const around = selection.getRangeAt(0).commonAncestorContainer;
  const holder = around.closest?.("[data-rows]");
  if (!holder || around.closest("td, th")) return;
  const shown = holder.querySelector("table").rows;
  const rows = JSON.parse(holder.dataset.rows).filter((_, row) => shown[row] && selection.containsNode(shown[row], true));
  event.clipboardData.setData("text/plain", delimited(rows, "\t"));
  event.preventDefault();
});
