// Requests to the server.
import { $, showError } from "./dom.js";

const TOKEN = new URLSearchParams(location.search).get("token");
const MOST_BYTES = 74 * 2 ** 20;
const LOST = "The server is gone. Start recallnet play again, and open the address that it prints.";

export const address = (path, query) => `/api${path}?${new URLSearchParams({ ...query, token: TOKEN })}`;

let slow = 0;

export async function call(method, path, body, options) {
  let late = false;
  const timer = setTimeout(() => {
    late = true;
    $("busy").hidden = !++slow;
  }, 1000);
  try {
    const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
    const response = await fetch(`/api${path}`, { method, headers, body: JSON.stringify(body), ...options }).catch(() => {
      throw new Error(LOST);
    });
    const result = await response.json().catch(() => ({ error: "the server failed; its terminal says why" }));
    if (!response.ok) throw new Error(`That did not work: ${result.error}.`);
    if ($("error").firstChild.textContent === LOST) showError("");
    return result;
  } finally {
    clearTimeout(timer);
    if (late) $("busy").hidden = !--slow;
  }
}

export const get = (path, query = {}) => call("GET", `${path}?${new URLSearchParams(query)}`);
export const post = (path, body = {}) => call("POST", path, body);

export async function pack(files) {
  if (files.reduce((sum, file) => sum + file.size, 0) > MOST_BYTES) {
    throw new Error("That is past the page's limit of 74 MiB at a time. The recallnet command takes larger files.");
  }
  const read = (file) =>
    new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve({ name: file.name, data: reader.result.split(";base64,")[1] ?? "" });
      reader.onerror = () => reject(new Error(`${file.name} cannot be read. If it is a folder, drop the files in it.`));
      reader.readAsDataURL(file);
    });
  return Promise.all(files.map(read));
}

/** A run that the server holds for this tab alone, and lets go of when the tab closes. */
export class Job {
  constructor(path) {
    this.path = path;
    addEventListener("pagehide", (event) => event.persisted || this.#end());
  }

  async start(body) {
    const { id } = await post(this.path, body);
    this.#end();
    this.id = id;
  }

  act(action, body) {
    return post(`${this.path}/${this.id}/${action}`, body);
  }

  #end() {
    if (this.id) call("DELETE", `${this.path}/${this.id}`, undefined, { keepalive: true }).catch(() => {});
  }
}
