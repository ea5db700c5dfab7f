// The player's loss curve and Muller plot.

const SOFT = "#56626c";
const count = (value) => value.toLocaleString("en-US");
const figures = (value) => {
  const rounded = Number(value.toPrecision(3));
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e6);
  return (isPlain ? String(rounded) : rounded.toExponential()).replaceAll("-", "−");
};

function evenTicks(top, least = 0) {
  const power = 10 ** Math.floor(Math.log10(top / 5));
  const step = Math.max(least, [1, 2, 5, 10].find((factor) => factor * power >= top / 5) * power);
  return Array.from({ length: Math.floor(top / step) + 1 }, (_, i) => i * step);
}

function decadeTicks(bottom, top) {
  const first = Math.ceil(Math.log10(bottom)), last = Math.floor(Math.log10(top));
  const decades = Array.from({ length: last - first + 1 }, (_, i) => 10 ** (first + i));
  if (decades.length > 2) return decades.filter((_, i) => i % Math.ceil(decades.length / 5) === 0);
  const steps = [0.2, 0.5, 1, 2, 5, 10, 20, 50].map((factor) => factor * 10 ** first);
  return steps.filter((tick) => tick >= bottom && tick <= top);
}

const label = (x, y, anchor, text) => `<text x="${x}" y="${y}" text-anchor="${anchor}">${text}</text>`;
const dashed = (path, colour = SOFT) =>
  `<path d="${path}" fill="none" stroke="${colour}" stroke-dasharray="4 3" stroke-width="0.8"/>`;
const escaped = (text) => text.replace(/[&<"]/g, (letter) => `&#${letter.charCodeAt()};`);

// Draws a loss curve. Returns the scale of generations, and a function that marks a frame.
function drawChart(svg, { chart, epsilon, floor }) {
  const plot = { left: 46, right: 330, top: 16, bottom: 148 };
  const [bottom, top] = chart.range, last = chart.last ?? chart.generations.at(-1);
  const across = (g) => (chart.logTime ? Math.log1p(g) / Math.log1p(last) : g / last);
  const up = (loss) => (chart.logLoss ? Math.log(loss / bottom) / Math.log(top / bottom) : (loss - bottom) / (top - bottom));
  // A logarithmic scale has no place for 0, which gets a line of its own below it. Far below the top there is only rounding.
  const isZero = (loss) => chart.logLoss && loss !== null && loss < bottom && loss <= top * 1e-12;
  const hasZero = chart.losses.some(isZero), foot = plot.bottom - (hasZero ? 18 : 0);
  const ticks = chart.logLoss ? decadeTicks(bottom, top) : bottom < 0 ? [bottom, (bottom + top) / 2, top] : evenTicks(top);
  const x = (generation) => plot.left + (plot.right - plot.left) * across(generation);
  const y = (loss) => (isZero(loss) ? plot.bottom : foot - (foot - plot.top) * up(Math.max(bottom, loss ?? top)));
  const level = (loss, from = 0) => `M${x(from)} ${y(loss)}H${plot.right}`;
  const points = chart.generations.map((generation, i) => `${x(generation)} ${y(chart.losses[i])}`);
  const changeTop = chart.changes.length > 30 ? plot.bottom - 4 : plot.top;
  const lastWorld = chart.changes.at(-1) ?? 0; // a floor holds for that alone
  svg.innerHTML = [
    label(plot.left, 9, "start", points.length > last ? "Loss by generation" : `Loss by generation (${count(points.length)} are plotted)`),
    hasZero ? `<path d="M${plot.left} ${foot + 6}H${plot.right}" stroke="#eef0f2" stroke-width="5"/>` : "",
    ...(hasZero ? [0, ...ticks] : ticks).map(
      (loss) => `<path d="${level(loss)}" stroke="#dde2e6"/>` + label(plot.left - 5, y(loss) + 4, "end", figures(loss)),
    ),
    ...(chart.logTime ? decadeTicks(1, last) : evenTicks(last, 1)).map((generation) =>
      label(x(generation), plot.bottom + 15, across(generation) > 0.95 ? "end" : "middle", count(generation)),
    ),
    ...chart.changes.map((generation) => dashed(`M${x(generation)} ${changeTop}V${plot.bottom}`)),
    epsilon ? dashed(level(epsilon)) + label(plot.right + 3, y(epsilon) + 3, "start", "ε") : "",
    floor > bottom && floor < top
      ? dashed(level(floor, lastWorld), "#b84f00") + label(Math.min(x(lastWorld) + 3, 300), y(floor) - 3, "start", "floor")
      : "",
    `<path d="M${points.join("L")}" fill="none" stroke="#0072b2" stroke-width="1.6" stroke-linejoin="round"/>`,
    `<circle class="now" r="5"/>`,
  ].join("");
  const mark = ({ generation, loss }) => {
    const recorded = loss ?? chart.losses[chart.generations.findLastIndex((g) => g <= generation)];
    svg.lastChild.setAttribute("cx", x(generation));
    svg.lastChild.setAttribute("cy", y(recorded));
  };
  return { x, mark };
}

// Draws a Muller plot at the size that it has on the screen. Returns a function that marks a frame.
function drawMuller(svg, { muller: { times, steps, bands }, chart }, height = 280) {
  const width = svg.parentNode.clientWidth, last = times.at(-1);
  const plot = { left: 40, right: width - 2, top: 6, bottom: height - 36 };
  const x = (generation) => plot.left + ((plot.right - plot.left) * generation) / last;
  const y = (share) => plot.bottom - (plot.bottom - plot.top) * share;
  const outline = ({ start, lower, upper }) => {
    const edge = (levels) => levels.map((level, i) => `${x(times[start + i]).toFixed(1)} ${y(level / steps).toFixed(1)}`);
    return `M${[...edge(lower), ...edge(upper).reverse()].join("L")}Z`;
  };
  const changes = chart?.changes.length <= 40 ? chart.changes : [];
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.innerHTML = [
    ...bands.map((band) => `<path class="band" d="${outline(band)}" fill="${band.colour}" data-tip="${escaped(band.story)}"/>`),
    ...[0, 0.5, 1].map((share) => label(plot.left - 5, y(share) + 4, "end", `${100 * share}%`)),
    ...evenTicks(last, 1).map((g) => label(x(g), plot.bottom + 15, g > 0.95 * last ? "end" : "middle", count(g))),
    label(x(last / 2), height - 4, "middle", "Generation"),
    ...changes.map((generation) => dashed(`M${x(generation)} ${plot.top}V${plot.bottom}`, "#000")),
    `<path class="now"/><g class="labels" fill="#000" text-anchor="middle" stroke-width="5" stroke-linejoin="round" paint-order="stroke"></g>`,
  ].join("");

  // The tallest bands are labelled first, each where it hides no other label. A rim of its colour ties it to its band.
  const taken = [], line = 15;
  const tallness = ({ room }) => room[2] - room[1];
  for (const band of bands.filter(({ room }) => room).sort((a, b) => tallness(b) - tallness(a))) {
    svg.lastChild.insertAdjacentHTML("beforeend", `<text stroke="${band.colour}">${escaped(band.label)}</text>`);
    const text = svg.lastChild.lastChild, half = text.getComputedTextLength() / 2 + 3;
    const [generation, bottom, top] = band.room;
    const across = Math.min(Math.max(x(generation), plot.left + half), plot.right - half);
    const isFree = (down) =>
      down - line / 2 >= y(top) && down + line / 2 <= y(bottom) &&
      taken.every((other) => Math.abs(other.down - down) >= line - 0.5 || Math.abs(other.across - across) >= other.half + half);
    const down = [0, 1, -1, 2, -2, 3, -3].map((step) => y((bottom + top) / 2) + step * line).find(isFree);
    if (down === undefined) {
      text.remove();
      continue;
    }
    taken.push({ across, down, half });
    text.setAttribute("x", across);
    text.setAttribute("y", down + 4);
  }
  return ({ generation }) => svg.querySelector(".now").setAttribute("d", `M${x(generation)} 0V${plot.bottom + 4}`);
}
