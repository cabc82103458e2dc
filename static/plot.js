// What all charts share: a uPlot plot of steps over time, in the page's theme and the visitor's time zone.

const HEIGHT = 240;
const DAY_SECONDS = 24 * 60 * 60;
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

// The distances that the ticks of an axis may have. The time axis shows no seconds, so it steps in whole minutes.
const BYTE_STEPS = Array.from({ length: 63 }, (_, power) => 2 ** power);
const POWERS_OF_TEN = Array.from({ length: 10 }, (_, power) => 10 ** power);
const COUNT_STEPS = POWERS_OF_TEN.flatMap((power) => [power, 2 * power, 5 * power]);
const MINUTE_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 7200, 14400, 43200, 525600];
const TIME_STEPS = MINUTE_STEPS.map((minutes) => minutes * 60);

// Returns a function that reads a colour from site.css. uPlot calls it at each draw, so a change of theme shows.
export function themeColour(name, hexOpacity = "") {
  return () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() + hexOpacity;
}

export function formatCount(value) {
  if (value == null) return "–";
  return value.toLocaleString("en", { maximumFractionDigits: 2, roundingMode: "halfEven" });
}

export function formatBytes(value) {
  if (!value) return formatCount(value);
  const power = Math.max(Math.floor(Math.log2(value) / 10), 0);
  return `${formatCount(value / 1024 ** power)} ${BYTE_UNITS[power]}`;
}

function toZonedDate(figure, time) {
  return uPlot.tzDate(new Date(time * 1000), figure.dataset.timeZone);
}

export function formatTime(figure, pattern, time) {
  return uPlot.fmtDate(pattern)(toZonedDate(figure, time));
}

// Returns the uPlot options of one stepped line.
export function steppedSeries(label, colourName, format, options = {}) {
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

function buildAxes(figure, isBytes) {
  const formatAmount = isBytes ? formatBytes : formatCount;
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
        const clock = formatTime(figure, "{HH}:{mm}", time);
        return step < DAY_SECONDS && clock !== "00:00" ? clock : formatTime(figure, "{D} {MMM}", time);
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

// Returns the index of the step that covers a time. uPlot would take the nearest point, which may begin the next step.
function stepIndex(plot, seriesIndex, nearestIndex, time) {
  const index = plot.data[0].findLastIndex((start) => start <= time);
  return Math.max(index, 0);
}

// Creates a plot inside a figure, with these uPlot options on top of the shared ones. It follows resizes and the theme.
export function createPlot(figure, isBytes, options) {
  const container = figure.querySelector(".plot");
  const getSize = () => ({ width: container.clientWidth, height: HEIGHT });
  const sharedOptions = {
    ...getSize(),
    tzDate: (time) => toZonedDate(figure, time),
    cursor: { y: false, drag: { setScale: false }, dataIdx: stepIndex },
    legend: { markers: { stroke: (plot, index) => `var(--${plot.series[index].colourName})` } },
    axes: buildAxes(figure, isBytes),
  };
  const plot = new uPlot(uPlot.assign(sharedOptions, options), null, container);
  new ResizeObserver(() => plot.setSize(getSize())).observe(container);
  // The theme changes through an attribute of the page, or through the system's preference.
  new MutationObserver(() => plot.redraw()).observe(document.documentElement, { attributes: true });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw());
  return plot;
}
