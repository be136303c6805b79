// The annealing page: a lattice, and Max-Cut.
import { Job, pack, post } from "./api.js";
import { Chart } from "./chart.js";
import { $, colour, count, Loop, make, say, slide, takeFiles } from "./dom.js";
import { Pad, toBits } from "./pad.js";

const SIDE = 96;
const COLD = 1.2;

const spins = new Uint8Array(SIDE * SIDE);
const latticeChart = new Chart($("lattice-chart"));
const temperature = $("lattice-temperature");
let edits = 0;
let cooling = false;

const pad = new Pad($("lattice"), { touch: (cell) => (spins[cell] = 1), radius: () => 5, changed: () => edits++ });

const lattice = new Loop($("lattice-run"), async () => {
  const [now, before] = [temperature.valueAsNumber, edits];
  const answer = await post("/lattice", { state: spins.join(""), temperature: now, sweeps: cooling ? 30 : 2 });
  if (edits !== before) return true;
  spins.set(toBits(answer.state));
  pad.paint();
  latticeChart.add(answer.energy);
  $("lattice-figures").textContent = `${answer.energy.toFixed(3)}; magnetisation ${answer.magnetisation.toFixed(2)}`;
  if (!cooling) return true;
  slide(temperature, now - (Math.abs(now - 2.2) < 0.6 ? 0.01 : 0.03));
  return (cooling = temperature.valueAsNumber > COLD);
});

function melt() {
  edits++;
  cooling = false;
  spins.set(spins.map(() => Math.random() < 0.5));
  pad.showBits(spins);
  latticeChart.show([]);
  $("lattice-figures").textContent = "";
  slide(temperature, 4);
}

$("lattice-melt").onclick = melt;
$("lattice-cool").onclick = () => {
  if (temperature.valueAsNumber <= COLD) melt();
  cooling = true;
  if (!lattice.running) lattice.start();
};
temperature.onchange = () => (cooling = false);

const job = new Job("/cuts");
const cutChart = new Chart($("cut-chart"));
let problem = {};
let graph = null;
let result = null;

function paintGraph() {
  if (!graph) return;
  const context = $("graph").getContext("2d");
  const [side, many] = [$("graph").width, graph.places.length > 300];
  const place = (node) => graph.places[node].map((share) => 14 + share * (side - 28));
  context.clearRect(0, 0, side, side);
  for (const cut of [false, true]) {
    context.beginPath();
    for (const [a, b] of graph.edges) {
      if (cut !== (result?.state[a] !== result?.state[b])) continue;
      context.moveTo(...place(a));
      context.lineTo(...place(b));
    }
    Object.assign(context, { strokeStyle: colour(cut ? "accent" : "line"), lineWidth: many ? 0.4 : 2.5 }).stroke();
  }
  const [shades, radius] = [[colour("ink"), colour("mark")], many ? 3 : 10];
  for (let node = 0; node < graph.places.length; node += Math.ceil(graph.places.length / 1000)) {
    context.fillStyle = shades[result?.state[node] ?? 0];
    context.beginPath();
    context.arc(...place(node), radius, 0, 2 * Math.PI);
    context.fill();
  }
}

async function prepare(next) {
  await job.start(next);
  [problem, graph, result] = [next, await job.act("graph"), null];
  const size = `${count(graph.places.length, "node")}, ${count(graph.edge_count, "edge")}`;
  $("graph-size").textContent = problem.file ? `${problem.file.name}: ${size}` : size;
  $("cut-download").disabled = true;
  $("cut-temperature").textContent = "";
  say($("cut"), "Ready");
  cutChart.show([]);
  paintGraph();
}

const cutting = new Loop($("cut-run"), async () => {
  if (result?.done === 1) await prepare(problem);
  result = await job.act("step");
  const cut = Number(result.cut.toPrecision(10)).toLocaleString("en");
  say($("cut"), result.done < 1 ? `Cooling: cut ${cut}` : `Cut ${cut}`, result.done < 1 ? "" : "good");
  $("cut-temperature").textContent = `temperature ${result.temperature.toPrecision(2)}`;
  $("cut-download").disabled = false;
  cutChart.add(result.cut, result.mean_cut);
  paintGraph();
  return result.done < 1;
});

async function load(next) {
  await cutting.stop();
  await prepare(next);
}

takeFiles($("cut-card"), $("cut-file"), async ([file]) => load({ file: (await pack([file]))[0] }));
$("cut-built-in").onclick = () => load({});
$("cut-download").onclick = () => {
  const text = JSON.stringify({ value: result.cut, state: [...result.state].map((bit) => 2 * bit - 1) });
  const link = make("a", { href: URL.createObjectURL(new Blob([text], { type: "application/json" })), download: "cut.json" });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
};
addEventListener("repaint", paintGraph);

melt();
await prepare({});
