// Shows the frames that player.py prepared. Users' text is set as text, or escaped.
// The address holds what the reader chose, in its query, which links to sections leave alone.

const FRAME_MILLISECONDS = 600;
const WIDEST_BESIDE_CURVE = 700;
const signed = (weight) => (weight > 0 ? "+" : "") + figures(weight);
const orDash = (value) => (value === null ? "–" : figures(value));
const chosen = (name) => new URLSearchParams(location.search).get(name);

function addressWith(choices, hash = location.hash) {
  const address = new URL(location);
  for (const [name, value] of Object.entries(choices)) {
    if (value === null) address.searchParams.delete(name);
    else address.searchParams.set(name, value);
  }
  return Object.assign(address, { hash }).href;
}

function remember(address) {
  if (address !== location.href) history.pushState(null, "", address);
}

// Leaves a click that asks for a new tab to the browser.
const isPlain = (click) => !(click.ctrlKey || click.metaKey || click.shiftKey);

// Says so where a drawing is wider than the page.
function signalOverflow(pan) {
  const hint = element("p", { className: "small beyond" }, "It goes on beyond the edge: scroll sideways →");
  const observer = new ResizeObserver(() => (hint.hidden = pan.scrollWidth <= pan.clientWidth + 1));
  hint.hidden = true;
  pan.before(hint);
  for (const part of [pan, pan.firstElementChild]) observer.observe(part);
}

// Says so where a list is longer than its box, since many browsers hide their scroll bars.
function signalMore(list) {
  const hint = element("p", { className: "small more", hidden: true }, "Scroll this list for more ↕");
  list.after(hint);
  const update = () => (hint.hidden = list.scrollHeight <= list.clientHeight + 1);
  new ResizeObserver(update).observe(list);
  new MutationObserver(update).observe(list, { childList: true, subtree: true });
}

function drawNetwork(svg, film, frame, label = film.label) {
  const edges = frame.edges.map(([shape, name, weight, isNeutral]) => {
    if (name === undefined) return film.shapes[shape];
    const tip = film.names[name] + (weight === null ? "" : `: ${signed(weight)}`) + (isNeutral ? " (neutral)" : "");
    return `<g class="edge" data-tip="${escaped(tip)}">${film.shapes[shape]}</g>`;
  });
  svg.classList.toggle("matrix", film.isMatrix);
  svg.setAttribute("viewBox", film.view.join(" "));
  svg.style.cssText = `--width:${film.view[2]};--height:${film.view[3]}`;
  svg.innerHTML = edges.join("") + frame.genes.map((shape) => film.shapes[shape]).join("");
  svg.setAttribute("aria-label", `${label}. A network with ${svg.querySelectorAll(".edge").length} edges.`);
  widenEdges(svg);
}

function weightRows(film, frame) {
  const edges = frame.edges.filter((edge) => edge.length > 1).sort((a, b) => Math.abs(b[2]) - Math.abs(a[2]));
  return edges.map(([, name, weight, isNeutral]) =>
    element(
      "tr",
      { className: isNeutral ? "neutral" : "" },
      element("td", {}, film.names[name]),
      element("td", { className: "number" }, weight === null ? "–" : signed(weight)),
    ),
  );
}

function startPlayer(root, position) {
  const find = (selector) => root.querySelector(selector);
  const { films, first, choice } = JSON.parse(find("script").textContent);
  const [filmName, frameName] = [choice, "generation"].map((name) => (position ? `${name}${position + 1}` : name));
  const [menu, button, slider] = ["select", ".play", "input"].map(find);
  const [network, chart, muller, story, events] = [".network", ".chart", ".muller", ".story", ".events ol"].map(find);
  const levelsChart = find(".levels svg");
  const show = (name, text) => (find(`[data-show=${name}]`).textContent = text);
  let film, frame, curve, markClones, timer, opener;

  const addressOf = (shown, hash) =>
    addressWith({ [filmName]: film.key, [frameName]: shown === film.frames.at(-1) ? null : shown.generation }, hash);
  const keepFrame = () => history.replaceState(null, "", addressOf(frame));

  function showFrame(index) {
    frame = film.frames[index];
    slider.value = index;
    drawNetwork(network, film, frame);
    story.textContent = [frame.story, frame.aside].filter(Boolean).join(" ");
    find(".readout").hidden = frame.generation === null;
    if (frame.generation !== null) {
      slider.setAttribute("aria-valuetext", `generation ${frame.generation}`);
      show("generation", count(frame.generation));
      show("loss", orDash(frame.loss));
      show("mutation", frame.mutation ?? "none");
    }
    find(".behaviour").classList.toggle("is-earlier", frame !== film.frames.at(-1));
    curve?.mark(frame);
    markClones?.(frame);
    const rows = weightRows(film, frame);
    find(".weights tbody").replaceChildren(...rows);
    show("edges", count(rows.length));
    for (const link of events.querySelectorAll("a")) {
      link.ariaCurrent = link.frame === frame ? "true" : null;
      if (link.frame === frame) events.scrollTop = link.offsetTop - (events.clientHeight - link.offsetHeight) / 2;
    }
  }

  function showFilm(index) {
    menu.value = index;
    film = films[index];
    show("label", film.label);
    find(".screen").classList.toggle("is-wide", film.view[2] > WIDEST_BESIDE_CURVE);
    showBehaviour();
    find(".transport").hidden = film.frames.length < 2;
    slider.max = film.frames.length - 1;
    const levels = [["Epsilon (ε)", film.epsilon], [film.chart?.changes.length ? "Floor at the end" : "Floor", film.floor]];
    const given = [...levels, ["Widest line", film.widest]].filter(([, value]) => value !== null);
    show("levels", given.map(([name, value]) => `${name} ${figures(value)}`).join(" · "));
    chart.toggleAttribute("hidden", !film.chart);
    saveCurve.hidden = !film.chart;
    curve = film.chart && drawChart(chart, film);
    find(".clones").hidden = !film.muller;
    markClones = film.muller && drawMuller(muller, film);
    const items = film.frames.filter(({ isEvent }) => isEvent).map((event) => {
      const parts = [element("b", {}, count(event.generation)), element("span", {}, event.story)];
      return element("li", {}, element("a", { href: addressOf(event, ""), frame: event }, ...parts));
    });
    events.replaceChildren(...items);
    find(".events").hidden = !items.length;
    show("left-out", film.leftOut ? `${count(film.leftOut)} more ${film.leftOut > 1 ? "are" : "is"} left out.` : "");
  }

  function showBehaviour() {
    const { behaviour, frames } = film;
    find(".behaviour").hidden = !behaviour;
    if (!behaviour) return;
    show("behaviour", `What the network of generation ${count(frames.at(-1).generation)} does`);
    find(".rules").replaceChildren(geneTable(behaviour));
    find(".levels").hidden = !behaviour.kind;
    show("inputs", behaviour.caption ?? "");
    if (behaviour.kind) drawBehaviour(levelsChart, behaviour, Math.max(find(".levels").clientWidth, 240));
  }

  function pause() {
    timer = clearInterval(timer);
    button.textContent = "Play";
    story.setAttribute("aria-live", "polite");
  }

  function play() {
    if (slider.value === slider.max) showFrame(0);
    button.textContent = "Pause";
    story.setAttribute("aria-live", "off");
    timer = setInterval(() => {
      showFrame(slider.valueAsNumber + 1);
      if (slider.value === slider.max) pause();
      keepFrame();
    }, FRAME_MILLISECONDS);
  }

  const indexOf = (key, otherwise) => (films.some((f) => f.key === key) ? films.findIndex((f) => f.key === key) : otherwise);

  function go(index, generation = Infinity) {
    pause();
    if (films[index] !== film) showFilm(index);
    const later = film.frames.findIndex((other) => other.generation > generation);
    showFrame(later < 0 ? film.frames.length - 1 : Math.max(0, later - 1));
  }

  const followAddress = () => go(indexOf(chosen(filmName), first), Number(chosen(frameName) ?? Infinity));

  menu.append(...films.map(({ label }, index) => new Option(label, index)));
  menu.addEventListener("change", () => {
    go(menu.selectedIndex);
    remember(addressOf(frame));
  });
  button.addEventListener("click", () => (timer ? pause() : play()));
  slider.addEventListener("input", () => {
    pause();
    showFrame(slider.valueAsNumber);
  });
  slider.addEventListener("change", keepFrame);
  chart.addEventListener("click", (click) => {
    const at = new DOMPoint(click.clientX, click.clientY).matrixTransform(chart.getScreenCTM().inverse()).x;
    const distances = film.frames.map(({ generation }) => Math.abs(curve.x(generation) - at));
    step(distances.indexOf(Math.min(...distances)));
  });
  events.addEventListener("click", (click) => {
    const link = click.target.closest("a");
    if (!link || !isPlain(click)) return;
    click.preventDefault();
    const scrolled = events.scrollTop;
    go(menu.selectedIndex, link.frame.generation);
    events.scrollTop = scrolled;
    remember(addressOf(frame));
    network.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
  const name = (what) => `${what}-${choice}-${film.key}`;
  const saveChart = (what, svg, caption) => saveSvg(name(what), captioned(svg, caption));
  const captionOf = ({ generation, loss }) => `${film.name}, generation ${count(generation)}${loss === null ? "" : `: loss ${figures(loss)}`}.`;
  const saveCurve = toolButton("Download curve", () => saveChart("loss", chart, `${film.name}.`));
  find(".stage").append(
    tools(
      toolButton("Download network", () => {
        saveSvg(`${name("network")}-generation-${frame.generation}`, networkFigure(find(".stage"), captionOf(frame)));
      }),
      saveCurve,
    ),
  );
  find(".clones").append(tools(toolButton("Download SVG", () => saveChart("muller", muller, `${film.name}.`))));
  find(".levels").append(tools(toolButton("Download SVG", () => saveChart("levels", levelsChart, captionOf(film.frames.at(-1))))));
  const step = (index) => {
    pause();
    showFrame(Math.min(Math.max(index, 0), film.frames.length - 1));
    keepFrame();
  };
  find(".earlier button").addEventListener("click", () => {
    step(Infinity);
    find(".rules").focus({ preventScroll: true });
  });
  // The keys work from anywhere in the player, or with the focus nowhere while it is in view. Controls keep their own.
  document.addEventListener("keydown", (key) => {
    const { target } = key, { top, bottom } = find(".screen").getBoundingClientRect(), at = slider.valueAsNumber;
    const isHere = root.contains(target) || (target === document.body && top < innerHeight / 2 && bottom > innerHeight / 2);
    const index = { ArrowLeft: at - 1, ArrowRight: at + 1, ...(root.contains(target) && { Home: 0, End: Infinity }) }[key.key];
    const pans = target.matches(".pan") && target.scrollWidth > target.clientWidth;
    if (!isHere || index === undefined || key.altKey || !isPlain(key) || target.matches("select, input") || pans) return;
    key.preventDefault();
    step(index);
  });
  addEventListener("popstate", () => {
    followAddress();
    // Back leaves the player for the link that led to it, and the focus goes along.
    if (opener?.address === location.href) opener.link.focus({ preventScroll: true });
  });
  addEventListener("resize", () => {
    showBehaviour();
    if (film.muller) (markClones = drawMuller(muller, film))(frame);
  });
  followAddress();
  signalOverflow(find(".stage .pan"));
  [events, find(".weights > div"), find(".rules")].forEach(signalMore);

  const open = (link) => {
    const key = link.dataset.film;
    opener = { link, address: location.href };
    go(indexOf(key, first));
    remember(addressOf(frame, root.closest("section")?.id));
    root.scrollIntoView();
    // On the menu, the arrow keys would leave the film that was just chosen.
    (film.frames.length > 1 ? slider : menu).focus({ preventScroll: true });
  };
  return { root, films, network, indexOf, open };
}

// A film's last network, under its name and how it ended.
function showPanel(figure, film) {
  const svg = players[0].network.cloneNode(), panel = film.panel ?? film;
  drawNetwork(svg, panel, panel.frames[0], film.label);
  const name = element("a", { href: `?cell=${film.key}` }, film.name);
  name.dataset.film = film.key;
  (figure.closest("[data-side]") ?? figure).style.setProperty("--width", panel.view[2]);
  const widest = panel.widest ? `Widest line ${figures(panel.widest)}` : "";
  figure.replaceChildren(
    element("figcaption", {}, name, element("strong", {}, film.result), widest),
    element("div", { className: "pan" }, svg),
    tools(toolButton("Download SVG", () => saveSvg(`network-cell-${film.key}`, networkFigure(figure, film.label, players[0].root)))),
  );
  signalOverflow(svg.parentNode);
}

function startSide(root) {
  const { films, indexOf } = players[0], { side, first } = root.dataset, menu = root.querySelector("select");
  const show = () => showPanel(root.querySelector("figure"), films[menu.value]);
  const followAddress = () => {
    menu.value = indexOf(chosen(side), first);
    show();
  };
  menu.append(...films.map(({ label }, index) => new Option(label, index)));
  menu.addEventListener("change", () => {
    show();
    remember(addressWith({ [side]: films[menu.value].key }));
  });
  addEventListener("popstate", followAddress);
  followAddress();
}

document.querySelectorAll(".scroll").forEach(signalMore);
document.querySelectorAll("figure > .pan").forEach(signalOverflow);
const players = [...document.querySelectorAll(".player")].map(startPlayer);
document.querySelectorAll("[data-side]").forEach(startSide);
for (const figure of document.querySelectorAll("[data-panel]")) showPanel(figure, players[0].films[figure.dataset.panel]);
document.addEventListener("click", (click) => {
  const link = click.target.closest("[data-film]");
  if (!link || !isPlain(click)) return;
  click.preventDefault();
  players[0].open(link);
});
