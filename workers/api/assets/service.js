// The panels about the whole service.
import { OVER_TIME, RATES_OVER_TIME, chart } from "./charts.js";
import { element, show, showTable } from "./elements.js";
import { NONE, count, mebibytes, model, moment, percent } from "./formats.js";

const drawThroughput = chart("throughput", RATES_OVER_TIME, ["events", "lists"], "Measuring…");
const drawLatency = chart("latency", OVER_TIME, ["p50", "p99"], "No event has led to a list lately.");
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export function showService({ status, samples, quality, dead_letters: deadLetters }) {
  const { users, items, events } = status.counts;
  const column = (name) => samples.map((sample) => sample[name]);
  const [eventRates, listRates] = [rates(samples, "events"), rates(samples, "lists")];
  show("totals", `${count(users)} users · ${count(items)} items · ${count(events)} events`);
  showTiles(status, eventRates.at(-1), listRates.at(-1), quality[status.model_version ?? 0]);
  drawThroughput([column("time"), eventRates, listRates]);
  drawLatency([column("time"), column("p50_ms"), column("p99_ms")]);
  showLag(status.lag);
  showWorkers(status.workers);
  showDeadLetters(deadLetters);
}

// A total falls when Redis is restored from a backup.
function rates(samples, name) {
  return samples.map((sample, at) => {
    const before = samples[at - 1];
    return before && (1000 * Math.max(sample[name] - before[name], 0)) / (sample.time - before.time);
  });
}

function showTiles(status, eventRate, listRate, quality) {
  const { counts, latency_p50_ms: p50, latency_p99_ms: p99 } = status;
  const [scored, hits, , trendingHits] = quality ?? [];
  const untrained = `${count(Math.max(counts.events - counts.trained_events, 0))} events untrained`;
  const tiles = [
    ["Events a second", count(eventRate), `${count(listRate)} lists a second`],
    ["Lag", count(sum(status.lag.map((one) => one.records))), `${count(counts.due)} user${counts.due === 1 ? "" : "s"} due a list`],
    p50 == null
      ? ["Event to list, p50", NONE, "no recent event"]
      : ["Event to list, p50", `${count(p50)} ms`, `p99 ${count(p99)} ms`],
    quality
      ? ["Live hit rate", percent(hits / scored), `trending ${percent(trendingHits / scored)}`]
      : ["Live hit rate", NONE, "no list scored yet"],
    ["Model", model(status.model_version), counts.held ? "held by a rollback" : untrained],
    ["Dead letters", count(counts.dead_letters), "in all"],
    ["Redis memory", mebibytes(status.redis_memory_bytes), "of the whole server"],
  ];
  const tile = ([name, figure, note]) =>
    element("div", "card", element("dt", "", name), element("dd", "figure", figure), element("dd", "", note));
  show("tiles", ...tiles.map(tile));
}

function showLag(lag) {
  const most = Math.max(...lag.map((one) => one.records), 100);
  const box = ({ partition, records }) => {
    const parts = [element("span", "quiet", `#${partition}`), element("b", "", count(records))];
    const made = element("div", records ? "partition behind" : "partition", ...parts);
    made.style.setProperty("--share", records / most);
    return made;
  };
  const topics = [...new Set(lag.map((one) => one.topic))];
  const group = (topic) => [
    element("h3", "", topic),
    element("div", "partitions", ...lag.filter((one) => one.topic === topic).map(box)),
  ];
  show("lag", ...topics.flatMap(group));
}

function showWorkers(workers) {
  const numbers = { Shards: "number", Model: "number", Memory: "number", "CPU time": "number" };
  const rows = workers.map((worker) => [
    worker.name,
    worker.partitions.join(", ") || NONE,
    count(worker.shards.length),
    model(worker.model_version),
    mebibytes(worker.memory_bytes),
    `${count(worker.cpu_seconds)} s`,
  ]);
  const advice = "No stream worker is running. Start one with “seqrec stream”.";
  showTable("workers", { Worker: "words", Partitions: "words", ...numbers }, rows, advice);
}

function showDeadLetters(letters) {
  const columns = { Time: "quiet", Topic: "", Partition: "number", Offset: "number", Reason: "words" };
  const rows = letters.map((one) => [moment(one.time), one.topic, one.partition, one.offset, one.reason]);
  showTable("dead-letters", columns, rows, "No record has been refused.");
}
