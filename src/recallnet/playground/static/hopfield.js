// The Hopfield and Boltzmann page.
import { get, post } from "./api.js";
import { Chart } from "./chart.js";
import { $, chosen, latest, Loop, make, say, slide } from "./dom.js";
import { Pad, toBits, toggler } from "./pad.js";

const UNITS = 100;
const MOST_PATTERNS = 40;
const VISIT = 0.6; // The overlap from which the net counts as being at a pattern.

const letters = await get("/letters");
const chart = new Chart($("energy-chart"));
const [state, pins] = [new Uint8Array(UNITS), new Uint8Array(UNITS)];
let patterns = []; // Each has a name, its bits and its element.
let net = null; // What was trained: the rule, and the patterns with their names.
let at = 0; // How far the sweep has come.
let edits = 0;
let cooling = 0;
let visits = new Map();

const statePad = new Pad($("state"), {
  touch: toggler(() => (chosen("touch") === "pin" ? pins : state)),
  changed: edited,
});

function addPattern(name, bits) {
  const canvas = make("canvas", { className: "pad", ariaLabel: `Pattern ${name}` });
  const use = make("button", { textContent: `Use ${name} as cue`, onclick: () => change((_, i) => bits[i]) });
  const remove = make("button", { textContent: "×", ariaLabel: `Remove ${name}` });
  const pattern = { name, bits, element: make("div", {}, canvas, make("div", { className: "row" }, use, remove)) };
  remove.onclick = () => {
    patterns = patterns.filter((other) => other !== pattern);
    pattern.element.remove();
    untrain();
  };
  patterns.push(pattern);
  $("patterns").append(pattern.element);
  new Pad(canvas, { touch: toggler(() => bits), changed: untrain }).showBits(bits);
  untrain();
}

function loadLetters(names) {
  patterns = [];
  $("patterns").replaceChildren();
  for (const name of names) addPattern(name, toBits(letters[name]));
  change((_, i) => patterns[0].bits[i]);
}

function untrain() {
  net = null;
  running.stop();
  for (const { element } of patterns) element.className = "";
  for (const id of ["run", "step", "cool"]) $(id).disabled = true;
  $("train").disabled = !patterns.length;
  $("add-pattern").disabled = patterns.length >= MOST_PATTERNS;
  $("weights").hidden = true;
  say($("diagnosis"), "Not trained yet. Draw on the grids if you like.");
  say($("outcome"), "Train the net first.");
  restart();
}

const train = latest(async () => {
  const asked = { rule: $("rule").value, patterns: patterns.map(({ bits }) => bits.join("")) };
  const { unstable, holding, weights } = await post("/hopfield/train", asked);
  if (asked.patterns.join() !== patterns.map(({ bits }) => bits.join("")).join()) return; // They were edited meanwhile.
  net = { asked, names: patterns.map(({ name }) => name) };
  patterns.forEach(({ element }, i) => (element.className = unstable.includes(i) ? "unstable" : ""));
  const rules = holding.map((rule) => $("rule").querySelector(`[value=${rule}]`).textContent).join(" or ");
  const failure = `This rule cannot hold ${unstable.map((i) => net.names[i]).join(", ")}. ${rules ? `Try ${rules}.` : "No rule can."}`;
  say($("diagnosis"), unstable.length ? failure : "Trained. Every pattern is stable.", unstable.length ? "bad" : "good");
  Object.assign($("weights"), { src: weights, hidden: false });
  for (const id of ["run", "step", "cool"]) $(id).disabled = false;
  edited();
});

function change(rule) {
  state.set(state.map(rule));
  edited();
}

function restart() {
  edits++;
  visits = new Map();
  chart.show([]);
  $("energy").textContent = "";
  $("visits").replaceChildren();
}

function edited() {
  statePad.showBits(state, pins);
  restart();
  if (net && !running.running) look();
}

const look = latest(() => net && advance(0));

/** Update this many units. Returns whether there is more to see. */
async function advance(count) {
  const [temperature, before, { asked, names }] = [$("temperature").valueAsNumber, edits, net];
  const now = await post("/hopfield/step", { ...asked, state: state.join(""), pinned: pins.join(""), temperature, at, count });
  if (edits !== before) return true; // The user's stroke wins.
  at += count;
  state.set(toBits(now.state));
  statePad.paint();
  chart.add(now.energy);
  $("energy").textContent = now.energy.toFixed(1);

  const name = now.overlap < 0 ? `negative ${names[now.nearest]}` : names[now.nearest];
  const near = `${Math.round(50 + 50 * Math.abs(now.overlap))}% like ${name}`;
  const [text, mood] = {
    stored: [`Stored pattern ${name}`, "good"],
    negative: [`Negative of ${names[now.nearest]}`, "other"],
    mixture: [`Spurious: a mixture, ${near}`, "bad"],
    spurious: [`Spurious state, ${near}`, "bad"],
  }[now.kind];
  const resting = now.at_rest && !temperature;
  if (resting) say($("outcome"), text, mood);
  else say($("outcome"), `${temperature ? "Wandering" : "Not at rest"}: ${near}`);
  if (count) visit(Math.abs(now.overlap) >= VISIT ? name : "elsewhere");
  return !resting;
}

function visit(name) {
  visits.set(name, (visits.get(name) ?? 0) + 1);
  const total = [...visits.values()].reduce((a, b) => a + b);
  const rows = [...visits].sort((a, b) => b[1] - a[1]).slice(0, 8).flatMap(([label, times]) => [
    make("span", {}, label),
    make("meter", { value: times / total, ariaLabel: label }),
    make("span", {}, `${Math.round((100 * times) / total)}%`),
  ]);
  $("visits").replaceChildren(...rows);
}

const running = new Loop($("run"), () => {
  if (cooling) slide($("temperature"), Math.max(0, $("temperature").valueAsNumber - 0.01));
  cooling = cooling && $("temperature").valueAsNumber;
  return advance($("temperature").valueAsNumber ? UNITS : 2); // A descent is slowed down, to be watched.
});

$("train").onclick = train;
$("rule").onchange = () => net && train();
$("add-pattern").onclick = () => {
  let number = patterns.length + 1;
  while (patterns.some(({ name }) => name === `P${number}`)) number++;
  addPattern(`P${number}`, new Uint8Array(UNITS));
};
for (const button of document.querySelectorAll("[data-letters]")) button.onclick = () => loadLetters(button.dataset.letters);
$("state-noise").onclick = () => change((bit) => (Math.random() < 0.12 ? 1 - bit : bit));
$("invert").onclick = () => change((bit) => 1 - bit);
$("unpin").onclick = () => {
  pins.fill(0);
  edited();
};
$("step").onclick = latest(async () => {
  await running.stop();
  await advance(10);
});
$("cool").onclick = () => {
  slide($("temperature"), Math.max(1.2, $("temperature").valueAsNumber));
  cooling = 1;
  if (!running.running) running.start();
};
$("temperature").onchange = () => {
  cooling = 0;
  visits = new Map();
};
loadLetters("XTO");
