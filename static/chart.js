// Draws a queue's history with uPlot: amounts in the upper part, and the number of waiting applications below them.

const HEIGHT = 240;
const MIN_DRAG_PIXELS = 5;
const DAY_SECONDS = 24 * 60 * 60;
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
// The positions of two values in a point from the server, which are also the indexes of their series.
const PENDING = 2;
const GUARANTEED = 3;

// The distances that the ticks of an axis may have. The time axis shows no seconds, so it steps in whole minutes.
const BYTE_STEPS = Array.from({ length: 63 }, (_, power) => 2 ** power);
const POWERS_OF_TEN = Array.from({ length: 10 }, (_, power) => 10 ** power);
const COUNT_STEPS = POWERS_OF_TEN.flatMap((power) => [power, 2 * power, 5 * power]);
const MINUTE_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 7200, 14400, 43200, 525600];
const TIME_STEPS = MINUTE_STEPS.map((minutes) => minutes * 60);

// Returns a function that reads a colour from site.css. uPlot calls it at each draw, so a change of theme shows.
function themeColour(name, hexOpacity = "") {
  return () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() + hexOpacity;
}

function formatCount(value) {
  if (value == null) return "–";
  return value.toLocaleString("en", { maximumFractionDigits: 2, roundingMode: "halfEven" });
}

function formatBytes(value) {
  if (!value) return formatCount(value);
  const power = Math.floor(Math.log2(value) / 10);
  return `${formatCount(value / 1024 ** power)} ${BYTE_UNITS[power]}`;
}

// Returns the uPlot options of one stepped line.
function steppedSeries(label, colourName, format, options = {}) {
  // The legend shows the value under the pointer, or the latest one while the pointer is elsewhere.
  function legendValue(plot, value, seriesIndex, pointIndex) {
    if (pointIndex != null) return format(value);
    return format(plot.data[seriesIndex]?.findLast((candidate) => candidate != null));
  }
  return {
    label,
    colourName,
    value: legendValue,
    stroke: themeColour(colourName),
    width: 1.5,
    points: { show: false },
    paths: uPlot.paths.stepped({ align: 1 }),
    ...options,
  };
}

function buildSeries(formatTime, formatAmount) {
  // The legend shows when the step under the pointer began, or else the time of the latest values.
  function legendTime(plot, time) {
    const shown = time ?? plot.data[0]?.at(-1);
    return shown ? formatTime("{WWW} {D} {MMM} {HH}:{mm}", shown) : "–";
  }
  return [
    { label: "Time", value: legendTime },
    steppedSeries("Used", "accent", formatAmount, { fill: themeColour("accent", "26"), fillTo: 0 }),
    steppedSeries("Pending", "warn", formatAmount),
    steppedSeries("Guaranteed", "text", formatAmount, { width: 1, dash: [6, 4] }),
    steppedSeries("Maximum", "muted", formatAmount, { width: 1, dash: [2, 3], auto: false }),
    steppedSeries("Waiting applications", "bad", formatCount, {
      scale: "waiting",
      width: 0,
      fill: themeColour("bad", "80"),
    }),
  ];
}

function buildAxes(figure, isBytes, formatTime, formatAmount) {
  const style = {
    font: `12px ${getComputedStyle(figure).fontFamily}`,
    stroke: themeColour("muted"),
    ticks: { show: false },
  };
  const timeAxis = {
    ...style,
    size: 28,
    space: 64,
    grid: { show: false },
    incrs: TIME_STEPS,
    values(plot, times, axisIndex, space, step) {
      return times.map((time) => {
        const clock = formatTime("{HH}:{mm}", time);
        return step < DAY_SECONDS && clock !== "00:00" ? clock : formatTime("{D} {MMM}", time);
      });
    },
  };
  const amountAxis = {
    ...style,
    size: 68,
    grid: { stroke: themeColour("line"), width: 1 },
    incrs: isBytes ? BYTE_STEPS : COUNT_STEPS,
    filter: (plot, ticks) => ticks.map((tick) => (tick < 0 ? null : tick)),
    values: (plot, ticks) => ticks.map((tick) => (tick == null ? "" : formatAmount(tick))),
  };
  return [timeAxis, amountAxis];
}

// The two vertical scales share one plot. Amounts start below zero, which leaves a strip free for the waiting count.
function buildScales(getHistory) {
  const smallestAmount = getHistory().isBytes ? 2 ** 30 : 1;
  function amountRange(plot, lowest, highest) {
    const top = highest || smallestAmount;
    return [-0.3 * top, 1.15 * top];
  }
  return {
    x: { range: () => getHistory().span },
    y: { range: amountRange },
    waiting: { range: (plot, lowest, highest) => [0, 6 * (highest || 1)] },
  };
}

// Draws an upright line with a label at each time when a version came into force.
function drawVersionMarks(plot, versions) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.fillStyle = themeColour("borrowed")();
  ctx.textAlign = "right";
  ctx.textBaseline = "top";
  for (const [time, number] of versions) {
    const x = plot.valToPos(time, "x", true);
    ctx.fillRect(x, bbox.top, devicePixelRatio, bbox.height);
    ctx.fillText(`v${number} `, x, bbox.top);
  }
  ctx.restore();
}

// Makes a click on the plot open the list of the applications that ran or waited at that time.
function listApplicationsOnClick(plot, figure) {
  let pressedAtX;
  plot.over.addEventListener("mousedown", ({ offsetX }) => {
    pressedAtX = offsetX;
  });
  plot.over.addEventListener("click", ({ offsetX }) => {
    const isClick = Math.abs(offsetX - pressedAtX) < MIN_DRAG_PIXELS;
    const time = new Date(plot.posToVal(offsetX, "x") * 1000);
    if (isClick) location.assign(figure.dataset.applicationsUrl + time.toISOString());
  });
}

// Opens the queue's page at the range that was dragged over. The range is in the address, so that it can be shared.
function zoomToSelection(plot, figure) {
  const { left, width } = plot.select;
  if (width < MIN_DRAG_PIXELS) return;
  const start = Math.round(plot.posToVal(left, "x"));
  const end = Math.round(plot.posToVal(left + width, "x"));
  const url = new URL(figure.dataset.queueUrl, location);
  url.search = new URL(figure.dataset.historyUrl, location).search;
  url.searchParams.set("range", `${start}-${end}`);
  location.assign(url);
}

// Returns the index of the step that covers a time. uPlot would take the nearest point, which may begin the next step.
function stepIndex(plot, seriesIndex, nearestIndex, time) {
  const index = plot.data[0].findLastIndex((start) => start <= time);
  return Math.max(index, 0);
}

function createPlot(figure, getHistory) {
  const container = figure.querySelector(".plot");
  const getSize = () => ({ width: container.clientWidth, height: HEIGHT });
  const { isBytes } = getHistory();
  const formatAmount = isBytes ? formatBytes : formatCount;
  const toZonedDate = (time) => uPlot.tzDate(new Date(time * 1000), figure.dataset.timeZone);
  const formatTime = (pattern, time) => uPlot.fmtDate(pattern)(toZonedDate(time));
  const options = {
    ...getSize(),
    tzDate: toZonedDate,
    cursor: { y: false, drag: { setScale: false }, dataIdx: stepIndex },
    legend: { markers: { stroke: (plot, index) => `var(--${plot.series[index].colourName})` } },
    scales: buildScales(getHistory),
    axes: buildAxes(figure, isBytes, formatTime, formatAmount),
    series: buildSeries(formatTime, formatAmount),
    hooks: {
      draw: [(plot) => drawVersionMarks(plot, getHistory().versions)],
      setSelect: [(plot) => zoomToSelection(plot, figure)],
    },
  };
  const plot = new uPlot(options, null, container);
  listApplicationsOnClick(plot, figure);
  new ResizeObserver(() => plot.setSize(getSize())).observe(container);
  // The theme changes through an attribute of the page, or through the system's preference.
  new MutationObserver(() => plot.redraw()).observe(document.documentElement, { attributes: true });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw());
  return plot;
}

// Turns the server's points into uPlot's columns: times, the four amounts in bytes or cores, and the waiting count.
function toColumns({ points, scale }) {
  const column = (index) => points.map((point) => point[index]);
  const scaled = (amounts) => amounts.map((amount) => (amount == null ? null : amount * scale));
  return [column(0), ...[1, 2, 3, 4].map(column).map(scaled), column(5)];
}

// Draws the chart in a figure from templates/parts/chart.html, and reloads its data with the rest of the page.
function startChart(figure) {
  const caption = figure.querySelector("figcaption");
  let history;
  let plot;

  async function load() {
    try {
      const response = await fetch(figure.dataset.historyUrl, { headers: { Accept: "application/json" } });
      history = await response.json();
    } catch {
      caption.textContent = `The history could not be loaded. ${history?.summary ?? ""}`;
      return;
    }
    caption.textContent = history.summary;
    plot ??= createPlot(figure, () => history);
    plot.setData(toColumns(history));
    // These two lines are hidden if they are zero throughout.
    for (const index of [PENDING, GUARANTEED]) {
      plot.setSeries(index, { show: plot.data[index].some(Boolean) });
    }
    if (plot.cursor.left < 0) plot.setLegend({ idx: null });
  }

  load();
  document.addEventListener("htmx:oobAfterSwap", ({ detail }) => {
    if (detail.target.id === "live") load();
  });
}

document.querySelectorAll(".chart").forEach(startChart);
