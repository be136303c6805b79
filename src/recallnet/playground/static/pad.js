// A grid of cells to draw on, with a mouse, a finger or the keyboard.
import { channels, colour, make } from "./dom.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Pad {
  /** `touch(cell, first)` changes one cell, and `changed()` follows each move of a stroke. */
  constructor(canvas, { touch, changed, radius = () => 0 }) {
    Object.assign(this, { canvas, touch, changed, radius, cursor: [0, 0], source: make("canvas") });
    canvas.tabIndex = 0;
    canvas.role = "application";
    canvas.setAttribute("aria-describedby", "pad-help");
    canvas.onpointerdown = (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      this.#stroke(this.#cellAt(event), true);
    };
    canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && this.#stroke(this.#cellAt(event));
    canvas.onkeydown = (event) => this.#key(event);
    canvas.onfocus = canvas.onblur = () => this.paint();
    addEventListener("repaint", () => canvas.isConnected && this.paint());
  }

  /** Shows an ImageData with a pixel for each cell. */
  show(image) {
    this.image = image;
    this.paint();
  }

  /** Shows an array of 0 and 1 as ink on paper, with a dot on each cell that is set in `pins`. */
  showBits(bits, pins = []) {
    const side = Math.sqrt(bits.length);
    Object.assign(this, { bits, pins, image: new ImageData(side, side) });
    this.paint();
  }

  paint() {
    const { canvas, image, source, bits } = this;
    if (!image) return;
    if (bits) {
      const shades = [channels("well"), channels("ink")].map(([r, g, b]) => r | (g << 8) | (b << 16) | (255 << 24));
      const words = new Int32Array(image.data.buffer);
      bits.forEach((bit, i) => (words[i] = shades[bit]));
    }
    const zoom = Math.ceil(280 / Math.max(image.width, image.height));
    Object.assign(source, { width: image.width, height: image.height }).getContext("2d").putImageData(image, 0, 0);
    const context = Object.assign(canvas, { width: zoom * image.width, height: zoom * image.height }).getContext("2d");
    context.imageSmoothingEnabled = false;
    context.drawImage(source, 0, 0, canvas.width, canvas.height);
    context.fillStyle = context.strokeStyle = colour("mark");
    this.pins?.forEach((pin, i) => {
      const [x, y] = [i % image.width, Math.floor(i / image.width)];
      if (pin) context.fillRect((x + 0.3) * zoom, (y + 0.3) * zoom, 0.4 * zoom, 0.4 * zoom);
    });
    if (canvas.matches(":focus-visible")) {
      const [x, y] = this.cursor.map((at) => (at - this.radius()) * zoom);
      const side = (2 * this.radius() + 1) * zoom;
      context.lineWidth = 3;
      context.strokeRect(x, y, side, side);
    }
  }

  #cellAt(event) {
    const box = this.canvas.getBoundingClientRect();
    const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    return [Math.floor(shares[0] * this.image.width), Math.floor(shares[1] * this.image.height)];
  }

  #key(event) {
    const move = ARROWS[event.key];
    if (!move && event.key !== " " && event.key !== "Enter") return;
    event.preventDefault();
    const sides = [this.image.width, this.image.height];
    const stride = Math.ceil(sides[0] / 40);
    const to = this.cursor.map((at, axis) => Math.max(0, Math.min(sides[axis] - 1, at + (move?.[axis] ?? 0) * stride)));
    if (!move || event.shiftKey) this.#stroke(to, !move);
    this.cursor = to;
    this.paint();
  }

  #stroke(to, first = false) {
    const from = first ? to : this.cursor;
    const [{ width, height }, radius] = [this.image, this.radius()];
    const [steps, reach] = [Math.max(1, Math.abs(to[0] - from[0]), Math.abs(to[1] - from[1])), Math.floor(radius)];
    for (let step = 1; step <= steps; step++) {
      const [x, y] = from.map((at, axis) => Math.round(at + ((to[axis] - at) * step) / steps));
      for (let row = Math.max(0, y - reach); row <= Math.min(height - 1, y + reach); row++) {
        for (let column = Math.max(0, x - reach); column <= Math.min(width - 1, x + reach); column++) {
          if (Math.hypot(column - x, row - y) <= radius) this.touch(row * width + column, first);
        }
      }
    }
    this.cursor = to;
    this.paint();
    this.changed();
  }
}

/** A `touch` that sets cells to the opposite of the one where the stroke began. */
export function toggler(cells) {
  let value = 1;
  return (cell, first) => {
    if (first) value = 1 - cells()[cell];
    cells()[cell] = value;
  };
}

export const toBits = (text) => Uint8Array.from(text, Number);
