// The panels about models: live quality, versions and training curves.
import { OVER_EPOCHS, chart } from "./charts.js";
import { badge, element, link, show, showTable } from "./elements.js";
import { count, model, moment, percent } from "./formats.js";

const drawCurve = chart("curve", OVER_EPOCHS, ["training", "validation"], "No training curve yet.");
let runs = [];
let chosen = null;

export function showModels({ versions, quality }) {
  runs = versions;
  showQuality(quality);
  showVersions();
  showCurve();
}

function showQuality(quality) {
  const beside = (ours, trending, write) =>
    element("span", "", element("b", "", write(ours)), element("span", "quiet", ` / ${write(trending)}`));
  const rows = Object.entries(quality).map(([version, [events, hits, gain, trendingHits, trendingGain]]) => [
    model(Number(version)),
    count(events),
    beside(hits, trendingHits, (sum) => percent(sum / events)),
    beside(gain, trendingGain, (sum) => (sum / events).toFixed(3)),
  ]);
  const columns = { Model: "", Events: "number", "Hit rate / trending": "number", "NDCG / trending": "number" };
  showTable("quality", columns, rows.reverse(), "Figures appear once a user who has a list rates again.");
}

function showVersions() {
  const choose = (number) => () => {
    chosen = number;
    showCurve();
  };
  const rows = runs.map((run) => [
    link(model(run.number), choose(run.number)),
    moment(run.trained_at),
    badge(stateOf(run)),
    run.reason,
  ]);
  const columns = { Run: "", Trained: "quiet", State: "", Why: "words" };
  const note = "No training run yet. Lists are ranked with the starting weights.";
  showTable("versions", columns, rows.reverse(), note);
}

function stateOf(run) {
  if (!run.digest) return "rejected";
  if (run.live) return "live";
  return run.kept ? "kept" : "pruned";
}

function showCurve() {
  // A run that starts from the live model may take one epoch, which draws no line.
  const latest = (epochs) => runs.findLast((one) => one.report.curve?.length >= epochs);
  const run = runs.find((one) => one.number === chosen) ?? latest(2) ?? latest(1);
  const curve = run?.report.curve ?? [];
  show("curve-of", run ? `SeqDMF in ${model(run.number)}` : "");
  drawCurve(["epoch", "train_loss", "validation_loss"].map((name) => curve.map((point) => point[name])));
}
