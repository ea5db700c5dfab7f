// What every page has: figures and tables to take away.

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

const toolButton = (label, onclick) => element("button", { type: "button", className: "tool", onclick }, label);
const tools = (...buttons) => element("div", { className: "tools" }, ...buttons);
const fileName = (node) => node.closest("section")?.id ?? "report";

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

function delimited(rows, separator) {
  const needsQuotes = (text) => text.includes(separator) || text.includes('"');
  const quoted = (text) => (needsQuotes(text) ? `"${text.replaceAll('"', '""')}"` : text);
  return rows.map((row) => row.map(String).map(quoted).join(separator) + "\n").join("");
}

for (const image of document.querySelectorAll("figure img")) {
  const kind = image.src.startsWith("data:image/png") ? "png" : "svg";
  const link = { className: "tool", href: image.src, download: `${fileName(image)}.${kind}` };
  image.closest("figure").append(tools(element("a", link, `Download ${kind.toUpperCase()}`)));
}

for (const holder of document.querySelectorAll("[data-rows]")) {
  const rows = JSON.parse(holder.dataset.rows);
  const copy = toolButton("Copy table", async () => {
    await navigator.clipboard.writeText(delimited(rows, "\t"));
    copy.textContent = "Copied";
    setTimeout(() => (copy.textContent = "Copy table"), 2000);
  });
  copy.hidden = !navigator.clipboard;
  // Without the byte order mark, Excel misreads names in other scripts.
  const download = () => save(`${fileName(holder)}.csv`, "\ufeff" + delimited(rows, ","), "text/csv");
  holder.after(tools(copy, toolButton("Download CSV", download)));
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
  const rows = JSON.parse(holder.dataset.rows).filter((_, row) => selection.containsNode(shown[row], true));
  event.clipboardData.setData("text/plain", delimited(rows, "\t"));
  event.preventDefault();
});
