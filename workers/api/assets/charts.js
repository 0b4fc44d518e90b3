// Line charts on uPlot, each of two series.
import { byId, element } from "./elements.js";
import { NONE, clock } from "./formats.js";

const HEIGHT = 156;
const color = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const written = (value) => (value == null ? NONE : short.format(value));
const axis = (write, more) => ({
  stroke: () => color("--quiet"),
  grid: { stroke: () => color("--line"), width: 1 },
  ticks: { show: false },
  font: "11px system-ui, sans-serif",
  values: (_, ticks) => ticks.map(write),
  ...more,
});

export const OVER_TIME = {
  x: { label: "time", write: clock, axis: { space: 80, incrs: [2e3, 1e4, 3e4, 6e4, 12e4, 3e5] } },
  y: { scale: { range: (_, least, most) => [0, 1.1 * most || 1] } },
};
// In powers of ten, or the lists that follow a new model would flatten all else.
export const RATES_OVER_TIME = {
  x: OVER_TIME.x,
  y: {
    scale: { distr: 4, range: (_, least, most) => [0, Math.max(1.5 * most, 10)] },
    axis: {
      splits: (_, at, least, most) => [0, 10, 100, 1e3, 1e4, 1e5, 1e6].filter((tick) => tick <= most),
      filter: (_, ticks) => ticks,
    },
  },
};
export const OVER_EPOCHS = {
  x: {
    label: "epoch",
    write: String,
    axis: { incrs: [1, 2, 5, 10, 20, 50, 100] },
    scale: { range: (_, first, last) => [first - 0.25, last + 0.25] },
  },
  y: {},
};

// Returns the function that draws [xs, first series, second series].
export function chart(id, { x, y }, labels, whenEmpty) {
  const holder = byId(id);
  const note = element("p", "empty", whenEmpty);
  // While the pointer is elsewhere, the legend shows the latest values.
  const legend = (write) => (plot, _, series, at) => {
    const value = plot.data[series]?.at(at ?? -1);
    return value == null ? NONE : write(value);
  };
  const lines = ["--first", "--second"].map((name, at) => ({
    label: labels[at],
    stroke: () => color(name),
    width: 1.75,
    value: legend(written),
  }));
  const plot = new uPlot({
    width: 300,
    height: HEIGHT,
    scales: { x: { time: false, ...x.scale }, y: { ...y.scale } },
    axes: [axis(x.write, { size: 24, ...x.axis }), axis(written, { size: 42, ...y.axis })],
    series: [{ label: x.label, value: legend(x.write) }, ...lines],
    cursor: { y: false, drag: { x: false } },
    legend: { markers: { width: 0, fill: (_, series) => lines[series - 1]?.stroke() } },
  });
  holder.append(note, plot.root);
  plot.root.hidden = true;
  new ResizeObserver(() => plot.setSize({ width: holder.clientWidth, height: HEIGHT })).observe(holder);

  return (data) => {
    note.hidden = data[1].some((value) => value != null);
    plot.root.hidden = !note.hidden;
    plot.setData(data);
  };
}
