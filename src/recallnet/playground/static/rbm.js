// The RBM page.
import { Job } from "./api.js";
import { Chart } from "./chart.js";
import { $, latest, Loop } from "./dom.js";
import { Pad } from "./pad.js";

const SIDE = 28;
const UNKNOWN = [110, 160, 225];

const job = new Job("/rbms");
const chart = new Chart($("rbm-chart"));
let values = []; // The picture to fill in, with null where it is erased.
let example = 0;
let finished = false;

function showFilters({ epoch, epochs, errors, picture }) {
  $("filters").src = picture;
  $("epoch").textContent = epoch ? `epoch ${epoch} of ${epochs}` : "not trained yet";
  $("rbm-error").textContent = errors.at(-1)?.toFixed(4) ?? "";
  chart.show(errors.map((error) => [error]));
  finished = epoch === epochs;
}

const fill = latest(async () => {
  const erased = values.filter((value) => value === null).length;
  $("filled").src = (await job.act("fill", { values })).picture;
  $("filled-note").textContent = erased ? `${erased} pixels filled in` : "Nothing is erased";
});

const dream = latest(async () => ($("dreams").src = (await job.act("dream")).picture));

function edited() {
  const colours = values.flatMap((value) => [...(value === null ? UNKNOWN : Array(3).fill(255 * value)), 255]);
  pad.show(new ImageData(Uint8ClampedArray.from(colours), SIDE, SIDE));
  return fill();
}

const pad = new Pad($("holed"), { touch: (cell) => (values[cell] = null), radius: () => 2.5, changed: edited });

async function showExample() {
  ({ values } = await job.act("example", { number: example }));
  await edited();
}

async function begin() {
  await job.start({ hidden: Number($("hidden").value) });
  showFilters(await job.act("filters"));
  await Promise.all([dream(), values.length ? fill() : showExample()]);
}

const training = new Loop($("rbm-train"), async () => {
  if (finished) await begin();
  const now = await job.act("step");
  showFilters(now);
  if (now.epoch % 10 === 0) await Promise.all([dream(), fill()]);
  return !finished;
});
const dreaming = new Loop($("dream"), dream);

$("rbm-reset").onclick = $("hidden").onchange = async () => {
  await Promise.all([training.stop(), dreaming.stop()]);
  await begin();
};
$("erase-half").onclick = () => {
  values.fill(null, values.length / 2);
  edited();
};
$("another").onclick = () => {
  example++;
  showExample();
};
await begin();
