// Shows the page that the address names. Each page's module loads when it is first wanted.
import { $, showError, stopLoops } from "./dom.js";

const PAGES = ["memory", "hopfield", "anneal", "rbm"];

async function showPage() {
  const wanted = PAGES.find((name) => location.hash === `#${name}`) ?? PAGES[0];
  stopLoops();
  for (const name of PAGES) {
    $(`${name}-page`).hidden = name !== wanted;
    document.querySelector(`nav [href="#${name}"]`).ariaCurrent = name === wanted ? "page" : null;
  }
  await import(`./${wanted}.js`);
  $(`${wanted}-page`).dataset.ready = "";
  dispatchEvent(new Event("repaint"));
}

const dark = matchMedia("(prefers-color-scheme: dark)");
$("theme").onclick = () => {
  const style = document.documentElement.style;
  style.colorScheme = (style.colorScheme ? style.colorScheme === "dark" : dark.matches) ? "light" : "dark";
  dispatchEvent(new Event("repaint"));
};
dark.onchange = window.onresize = () => dispatchEvent(new Event("repaint"));

for (const slider of document.querySelectorAll(".slider input")) {
  const show = () => (slider.nextElementSibling.value = slider.valueAsNumber.toFixed(2));
  slider.addEventListener("input", show);
  show();
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  showError(event.reason.message);
});
// A file dropped beside its target would replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
addEventListener("hashchange", showPage);
showPage();
