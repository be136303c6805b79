// Elements, colours, loops and errors. Text always goes in as text, never as markup.
export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function say(element, text, mood = "") {
  if (element.textContent !== text) element.textContent = text;
  for (const name of ["good", "bad", "other"]) element.classList.toggle(name, name === mood);
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const chosen = (id) => $(id).querySelector(":checked").value;

export function slide(slider, value) {
  slider.value = value;
  slider.dispatchEvent(new Event("input"));
}

const probe = document.body.appendChild(make("i", { hidden: true }));

/** One of the style sheet's colours as it is now, light or dark. */
export function colour(name) {
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color;
}

export const channels = (name) => colour(name).match(/\d+/g).slice(0, 3).map(Number);

export function showError(text) {
  $("error").hidden = !text;
  $("error").firstChild.textContent = text;
}
$("error").lastChild.onclick = () => showError("");
for (const type of ["pointerdown", "keydown"]) document.querySelector("main").addEventListener(type, () => showError(""));

/** Calls `work` with files that are dropped on `card` or chosen with `input`. */
export function takeFiles(card, input, work) {
  const take = (files) => {
    showError("");
    if (files.length) work(files);
  };
  input.onchange = () => {
    take([...input.files]);
    input.value = "";
  };
  card.ondragover = () => card.classList.add("dropping");
  card.ondragleave = () => card.classList.remove("dropping");
  card.ondrop = (event) => {
    card.classList.remove("dropping");
    take([...event.dataTransfer.files]);
  };
}

/** Runs `work` one call at a time. Calls that come meanwhile collapse into one more. */
export function latest(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

const loops = [];
export const stopLoops = () => loops.forEach((loop) => loop.stop());

/** Calls `step` once a frame until it returns false. `button` starts and pauses it. A hidden tab has no frames. */
export class Loop {
  constructor(button, step) {
    Object.assign(this, { button, step, label: button.textContent, running: false, turn: Promise.resolve() });
    button.onclick = () => (this.running ? this.stop() : this.start());
    loops.push(this);
  }

  start() {
    this.#show(true);
    this.turn = this.turn.then(async () => {
      try {
        while (this.running) {
          const frame = new Promise(requestAnimationFrame);
          if ((await this.step()) === false) this.stop();
          await frame;
        }
      } catch (error) {
        this.stop();
        showError(error.message);
      }
    });
  }

  /** Resolves once the step under way has ended. */
  stop() {
    this.#show(false);
    return this.turn;
  }

  #show(running) {
    this.running = running;
    this.button.textContent = running ? "Pause" : this.label;
  }
}
