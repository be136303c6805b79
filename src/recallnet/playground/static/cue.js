// The cue on the memory page: a drawing, a file or some text, as the server wants it.
import { pack } from "./api.js";
import { $, chosen } from "./dom.js";
import { canvasOf, pixels } from "./items.js";
import { Pad } from "./pad.js";

const MOST_VALUES = 128 * 128 * 3; // A larger pattern goes as a picture.
const SIDE = 640;

export class Cue {
  constructor(changed) {
    this.changed = changed;
    this.pad = new Pad($("cue"), {
      touch: (cell) => this.#set(cell, chosen("tool") === "pen" ? 255 : 0),
      radius: () => this.pad.image.width / (chosen("tool") === "pen" ? 28 : 9),
      changed: () => this.#edited(),
    });
    $("cue-noise").onclick = () => {
      const hit = () => Math.random() < 0.15;
      if (this.image) return this.#each((cell) => hit() && this.#set(cell, Math.random() < 0.5 ? 0 : 255));
      const [[name, values]] = Object.entries(this.given.cue);
      this.numbers(name, values.map((value) => (hit() ? 0 : value)));
    };
    $("cue-clear").onclick = () => this.#each((cell) => this.#set(cell, 0));
    $("cue-text").oninput = () => this.other({ text: $("cue-text").value.trim() }, $("cue-text").value || "Type a few words");
  }

  /** Draw on a picture. `net` is `[name, description]` if it is a pattern of an array net. */
  draw(image, net, file) {
    const fits = net?.[1].picture?.[0] === image.height && net[1].picture[1] === image.width;
    const small = fits && net[1].picture.reduce((a, b) => a * b) <= MOST_VALUES;
    Object.assign(this, { image, net: small ? net : null, given: file ? { file } : null });
    $("cue-text").value = "";
    this.#show(null);
    this.pad.show(image);
  }

  other(given, label) {
    Object.assign(this, { image: null, net: null, given });
    this.#show(label);
    this.changed();
  }

  /** A pattern that is no picture. It cannot be drawn on, but its values can be zeroed. */
  numbers(name, values) {
    const shown = values.slice(0, 40).map((value) => Number(value.toPrecision(3)));
    this.other({ cue: { [name]: values } }, `${name}: ${shown.join(", ")}${values.length > 40 ? ", …" : ""}`);
    $("cue-noise").disabled = false;
  }

  async open(file) {
    const [[packed], url] = [await pack([file]), URL.createObjectURL(file)];
    const image = await pixels(url, SIDE).catch(() => null);
    URL.revokeObjectURL(url);
    if (!image) return this.other({ file: packed }, file.name);
    this.draw(image, null, packed);
    this.changed();
  }

  /** The body of a request to recall, or null if there is no cue. */
  body() {
    if (this.given) return Object.values(this.given).some(Boolean) ? this.given : null;
    if (!this.image) return null;
    if (!this.net) return { file: { name: "drawing.png", data: canvasOf(this.image).toDataURL().split(",")[1] } };
    const [name, { picture, range: [low, high], dtype }] = this.net;
    const levels = [...this.image.data].filter((_, i) => i % 4 < (picture[2] ?? 1));
    const values = levels.map((level) => low + ((high - low) * level) / 255);
    return { cue: { [name]: dtype.startsWith("float") ? values : values.map(Math.round) } };
  }

  #show(label) {
    $("cue").hidden = $("cue-noise").disabled = $("cue-clear").disabled = label !== null;
    Object.assign($("cue-other"), { hidden: label === null, textContent: label });
  }

  #set(cell, level) {
    this.image.data.fill(level, 4 * cell, 4 * cell + 3);
  }

  #each(change) {
    for (let cell = 0; cell < this.image.width * this.image.height; cell++) change(cell);
    this.pad.paint();
    this.#edited();
  }

  #edited() {
    this.given = null;
    this.changed();
  }
}
