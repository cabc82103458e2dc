// Draws a queue's history with uPlot: amounts in the upper part, and the number of waiting applications below them.

import { createPlot, formatBytes, formatCount, formatTime, steppedSeries, themeColour } from "./plot.js";

const MIN_DRAG_PIXELS = 5;
// The positions of some values in a point from the server, which are also the indexes of their series.
const USED = 1;
const PENDING = 2;
const GUARANTEED = 3;
const MEAN_USE = 6;

function buildSeries(figure, formatAmount) {
  // The legend shows when the step under the pointer began, or else the time of the latest values.
  function legendTime(plot, time) {
    const shown = time ?? plot.data[0]?.at(-1);
    return shown ? formatTime(figure, "{WWW} {D} {MMM} {HH}:{mm}", shown) : "–";
  }
  return [
    { label: "Time", value: legendTime },
    steppedSeries("Used", "accent", formatAmount, { fill: themeColour("accent", "26"), fillTo: 0 }),
    steppedSeries("Pending", "warn", formatAmount),
    steppedSeries("Guaranteed", "text", formatAmount, { width: 1, dash: [6, 4] }),
    steppedSeries("Maximum", "muted", formatAmount, { width: 1, dash: [2, 3], auto: false }),
    steppedSeries("Waiting", "bad", formatCount, {
      scale: "waiting",
      width: 0,
      fill: themeColour("bad", "80"),
    }),
    steppedSeries("Mean", "accent", formatAmount, { width: 0, fill: themeColour("accent", "33"), fillTo: 0 }),
  ];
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

function createHistoryPlot(figure, getHistory) {
  const { isBytes } = getHistory();
  const plot = createPlot(figure, isBytes, {
    scales: buildScales(getHistory),
    series: buildSeries(figure, isBytes ? formatBytes : formatCount),
    hooks: {
      draw: [(plot) => drawVersionMarks(plot, getHistory().versions)],
      setSelect: [(plot) => zoomToSelection(plot, figure)],
    },
  });
  listApplicationsOnClick(plot, figure);
  return plot;
}

// Turns the server's points into uPlot's columns: times, four amounts, the waiting count and the mean use.
function toColumns({ points, scale }) {
  const column = (index) => points.map((point) => point[index]);
  const scaled = (amounts) => amounts.map((amount) => (amount == null ? null : amount * scale));
  return [column(0), ...[1, 2, 3, 4].map(column).map(scaled), column(5), scaled(column(MEAN_USE))];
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
    plot ??= createHistoryPlot(figure, () => history);
    plot.setData(toColumns(history));
    // These two lines are hidden if they are zero throughout.
    for (const index of [PENDING, GUARANTEED]) {
      plot.setSeries(index, { show: plot.data[index].some(Boolean) });
    }
    // The mean is hidden where it would only repeat the peak.
    const differsFromPeak = (mean, index) => mean != null && mean !== plot.data[USED][index];
    plot.setSeries(MEAN_USE, { show: plot.data[MEAN_USE].some(differsFromPeak) });
    if (plot.cursor.left < 0) plot.setLegend({ idx: null });
  }

  load();
  document.addEventListener("htmx:oobAfterSwap", ({ detail }) => {
    if (detail.target.id === "live") load();
  });
}

document.querySelectorAll(".chart[data-history-url]").forEach(startChart);
