// Draws named series over time, as lines or stacked, from the data that templates/parts/series_chart.html holds.

import { createPlot, formatBytes, formatCount, formatTime, steppedSeries, themeColour } from "./plot.js";

// Returns each series' values added to those of the series before it. An unknown value stays unknown.
function stack(columns) {
  const heights = columns[0].map(() => 0);
  function addToHeight(value, index) {
    if (value == null) return null;
    heights[index] += value;
    return heights[index];
  }
  return columns.map((values) => values.map(addToHeight));
}

// A step reaches to the next point, so each gets a point at its end too. Otherwise the one before a gap would be lost.
function atBothEnds(values) {
  return values.flatMap((value) => [value, value]);
}

function drawChart(figure) {
  const { edges, series, isStacked, isBytes } = JSON.parse(figure.querySelector("script").textContent);
  const format = isBytes ? formatBytes : formatCount;
  const times = atBothEnds(edges).slice(1, -1);
  const columns = series.map(({ values }) => atBothEnds(values));

  // The legend shows values only under the pointer, and each series' own value and not its height in the stack.
  function legendTime(plot, time) {
    return time == null ? "" : formatTime(figure, "{WWW} {D} {MMM} {HH}:{mm}", time);
  }
  function legendValue(plot, height, seriesIndex, pointIndex) {
    return pointIndex == null ? "" : format(columns[seriesIndex - 1][pointIndex]);
  }
  function toPlotSeries({ label, colour }) {
    const area = isStacked ? { fill: themeColour(colour, "d9"), width: 0 } : { fill: themeColour(colour, "33") };
    return steppedSeries(label, colour, format, { value: legendValue, ...area });
  }
  function amountRange(plot, lowest, highest) {
    return [0, 1.1 * (highest || (isBytes ? 2 ** 30 : 1))];
  }

  const plot = createPlot(figure, isBytes, {
    cursor: { drag: { x: false }, points: { show: false } },
    scales: { y: { range: amountRange } },
    series: [{ label: "Time", value: legendTime }, ...series.map(toPlotSeries)],
    // A band keeps a series' fill above the series below it.
    bands: isStacked ? series.slice(1).map((_, index) => ({ series: [index + 2, index + 1] })) : [],
  });
  plot.setData([times, ...(isStacked ? stack(columns) : columns)]);
}

document.querySelectorAll(".series-chart").forEach(drawChart);
