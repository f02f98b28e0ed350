// Draws the curves of the jobs that are listed in #curves, and follows those that are running.

import { call } from "./api.js";

// One job gets a line for each measure. Several get a line each, for the first that they have.
const CHARTS = [
  { title: "Loss", axis: "step", measures: { loss: "training", pretraining_loss: "pretraining" } },
  { title: "Validation quality", axis: "epoch", measures: { accuracy: "accuracy", pearson: "Pearson r", spearman: "Spearman ρ" } },
  { title: "Flagged rows", axis: "epoch", measures: { flagged: "flagged" }, fromZero: true },
  { title: "Flags against the true labels", axis: "epoch", measures: { precision: "precision", recall: "recall" }, fromZero: true },
];
const HEIGHT = 220;
const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((size) => [size, 2 * size, 5 * size]);

const holder = document.getElementById("curves");
const jobs = [...holder?.querySelectorAll("data") ?? []].map((element) => ({
  id: element.value,
  name: element.textContent,
  live: "live" in element.dataset,
}));
const drawn = new Map();

// Asked at every redraw, so that the canvas follows the page from light to dark.
const colour = (name) => () => getComputedStyle(holder).getPropertyValue(`--${name}`);

function linesOf({ axis, measures }) {
  return jobs.flatMap((job, jobNumber) => {
    const lines = Object.entries(measures).flatMap(([measure, name]) => {
      const points = (job.metrics?.[`${axis}s`] ?? []).filter((point) => measure in point);
      const data = [points.map((point) => point[axis]), points.map((point) => point[measure])];
      return points.length ? [{ name, data }] : [];
    });
    if (jobs.length === 1) return lines.map((line, number) => ({ ...line, number }));
    const named = (line) => (Object.keys(measures).length > 1 ? `${job.name} (${line.name})` : job.name);
    return lines.slice(0, 1).map((line) => ({ ...line, name: named(line), number: jobNumber }));
  });
}

function plot(chart, lines, data) {
  const figure = Object.assign(document.createElement("figure"), { className: "card" });
  const caption = Object.assign(document.createElement("figcaption"), { textContent: `${chart.title} by ${chart.axis}` });
  figure.style.order = CHARTS.indexOf(chart);
  figure.append(caption);
  holder.append(figure);
  const axis = { stroke: colour("muted"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false }, font: `12px ${getComputedStyle(holder).fontFamily}` };
  const series = lines.map(({ name, number }) => {
    const stroke = colour(`series-${number + 1}`);
    return { label: name, stroke, width: 2, spanGaps: true, points: { size: 7, fill: stroke } };
  });
  const scales = {
    x: { time: false, range: (_, low, high) => [low - 0.25, high + 0.25] },
    y: chart.fromZero ? { range: (_, __, high) => [0, high * 1.1 || 1] } : {},
  };
  const axes = [{ ...axis, incrs: WHOLE_STEPS, size: 30 }, { ...axis, size: 56 }];
  const options = { width: caption.clientWidth, height: HEIGHT, scales, axes, series: [{ label: chart.axis }, ...series] };
  const plot = new uPlot(options, data, figure);
  new ResizeObserver(() => plot.setSize({ width: caption.clientWidth, height: HEIGHT })).observe(caption);
  return { figure, plot };
}

function draw() {
  for (const chart of CHARTS) {
    const lines = linesOf(chart);
    if (!lines.length) continue;
    const data = uPlot.join(lines.map((line) => line.data));
    // Jobs that do not train have one "epoch" each, which is no curve.
    if (data[0].length < 2 && !jobs.some((job) => job.metrics?.steps.length)) continue;
    const old = drawn.get(chart);
    if (old?.plot.series.length === data.length) {
      old.plot.setData(data);
    } else {
      old?.plot.destroy();
      old?.figure.remove();
      drawn.set(chart, plot(chart, lines, data));
    }
  }
}

// It polls, since a browser allows a host few connections and an event stream holds one.
async function follow(wanted) {
  await Promise.allSettled(
    wanted.map(async (job) => {
      if (job.live && job.metrics) job.live = !(await call("GET", `/v1/jobs/${job.id}`)).finished_at;
      job.metrics = await call("GET", `/v1/jobs/${job.id}/metrics`);
    }),
  );
  draw();
  const live = jobs.filter((job) => job.live);
  if (live.length) setTimeout(follow, 1500, live);
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const { plot } of drawn.values()) plot.redraw();
});
follow(jobs);
