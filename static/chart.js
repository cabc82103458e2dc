// Draws a queue's history: amounts above, and the number of waiting applications below.

const REFRESH_MS = 60_000;
const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const BINARY_STEPS = Array.from({ length: 63 }, (_, power) => 2 ** power);
const WHOLE_STEPS = Array.from({ length: 30 }, (_, at) => [1, 2, 5][at % 3] * 10 ** Math.floor(at / 3));
// The axis names no seconds, so its ticks are whole minutes apart.
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 7200, 14400, 43200, 525600].map((minutes) => minutes * 60);

const colour = (name, opacity = "") => () =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() + opacity;
const count = (value) => (value == null ? "–" : value.toLocaleString("en", { maximumFractionDigits: 2, roundingMode: "halfEven" }));

function bytes(value) {
  if (!value) return count(value);
  const power = Math.floor(Math.log2(value) / 10);
  return `${count(value / 1024 ** power)} ${UNITS[power]}`;
}

function line(label, name, format, more = {}) {
  // With the pointer elsewhere, the legend gives the last figures.
  const value = (plot, amount, series, at) => format(at == null ? plot.data[series]?.findLast((each) => each != null) : amount);
  return { label, value, tone: name, stroke: colour(name), width: 1.5, points: { show: false }, paths: uPlot.paths.stepped({ align: 1 }), ...more };
}

function markVersions(plot, versions) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.fillStyle = colour("lent")();
  ctx.textAlign = "right";
  ctx.textBaseline = "top";
  for (const [time, number] of versions) {
    const x = plot.valToPos(time, "x", true);
    ctx.fillRect(x, bbox.top, devicePixelRatio, bbox.height);
    ctx.fillText(`v${number} `, x, bbox.top);
  }
  ctx.restore();
}

// A drag zooms through the address, so that a copied one shows the same. A click lists what was alive then.
function followPointer(plot, figure) {
  let pressed;
  plot.over.addEventListener("mousedown", ({ offsetX }) => (pressed = offsetX));
  plot.over.addEventListener("click", ({ offsetX }) => {
    const time = new Date(plot.posToVal(offsetX, "x") * 1000);
    if (Math.abs(offsetX - pressed) < 5) location.assign(figure.dataset.alive + time.toISOString());
  });
  plot.hooks.setSelect = [
    ({ select: { left, width } }) => {
      if (width < 5) return;
      const address = new URL(figure.dataset.queue, location);
      address.search = new URL(figure.dataset.source, location).search;
      address.searchParams.set("range", [left, left + width].map((x) => Math.round(plot.posToVal(x, "x"))).join("-"));
      location.assign(address);
    },
  ];
}

function makePlot(figure, latest) {
  const holder = figure.querySelector(".plot");
  const size = () => ({ width: holder.clientWidth, height: 240 });
  const amount = latest().isBytes ? bytes : count;
  const tzDate = (time) => uPlot.tzDate(new Date(time * 1000), figure.dataset.zone);
  const stamp = (pattern, time) => uPlot.fmtDate(pattern)(tzDate(time));
  const font = `12px ${getComputedStyle(figure).fontFamily}`;
  const axis = { font, stroke: colour("muted"), ticks: { show: false }, grid: { stroke: colour("line"), width: 1 } };
  const hours = (_, times, __, ___, step) => times.map((time) => stamp(step < 86400 ? "{HH}:{mm}" : "{D} {MMM}", time));
  // The two scales share one plot: amounts keep to its upper part, the waiting count to a strip at its foot.
  const unit = latest().isBytes ? 2 ** 30 : 1;
  const above = (_, low, high) => [-0.3 * (high || unit), 1.15 * (high || unit)];
  const positive = (_, values) => values.map((value) => (value < 0 ? null : value));
  const amounts = (_, values) => values.map((value) => (value == null ? "" : amount(value)));
  const plot = new uPlot(
    {
      ...size(),
      tzDate,
      cursor: { y: false, drag: { setScale: false } },
      legend: { markers: { stroke: (drawn, at) => `var(--${drawn.series[at].tone})` } },
      scales: { x: { range: () => latest().span }, y: { range: above }, n: { range: (_, low, high) => [0, 6 * (high || 1)] } },
      axes: [
        { ...axis, values: hours, incrs: TIME_STEPS, size: 28, space: 64, grid: { show: false } },
        { ...axis, values: amounts, size: 68, incrs: latest().isBytes ? BINARY_STEPS : WHOLE_STEPS, filter: positive },
      ],
      series: [
        { label: "Time", value: (_, time) => (time ? stamp("{WWW} {HH}:{mm}", time) : "latest") },
        line("Used", "own", amount, { fill: colour("own", "26"), fillTo: 0 }),
        line("Pending", "warn", amount),
        line("Guaranteed", "text", amount, { width: 1, dash: [6, 4] }),
        line("Maximum", "muted", amount, { width: 1, dash: [2, 3], auto: false }),
        line("Waiting applications", "bad", count, { scale: "n", width: 0, fill: colour("bad", "80") }),
      ],
      hooks: { draw: [(drawn) => markVersions(drawn, latest().versions)] },
    },
    null,
    holder,
  );
  followPointer(plot, figure);
  new ResizeObserver(() => plot.setSize(size())).observe(holder);
  new MutationObserver(() => plot.redraw()).observe(document.documentElement, { attributes: true });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw());
  return plot;
}

function chart(figure) {
  let history, plot;
  async function load() {
    const caption = figure.querySelector("figcaption");
    try {
      history = await (await fetch(figure.dataset.source, { headers: { Accept: "application/json" } })).json();
    } catch {
      caption.textContent = "The history could not be loaded.";
      return;
    }
    caption.textContent = history.summary;
    plot ??= makePlot(figure, () => history);
    const column = (at, scale = 1) => history.points.map((point) => point[at] && point[at] * scale);
    const amounts = [1, 2, 3, 4].map((at) => column(at, history.scale));
    plot.setData([column(0), ...amounts, column(5)]);
    for (const at of [2, 3]) plot.setSeries(at, { show: plot.data[at].some(Boolean) });
    plot.setLegend({ idx: null });
  }
  const timer = setInterval(() => (figure.isConnected ? document.hidden || load() : clearInterval(timer)), REFRESH_MS);
  load();
}

document.querySelectorAll(".chart").forEach(chart);
