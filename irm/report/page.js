// What every page does: enlarge and save pictures, pick one of many, and keep choices over a reload.
"use strict";
const byId = (id) => document.getElementById(id);
const every = (selector) => [...document.querySelectorAll(selector)];

// Users' text only ever becomes text nodes.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}
const link = (text, onclick) => make("button", { className: "link", onclick }, text);

const choices = new URLSearchParams(location.hash.slice(1));
function remember(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined || value === "") choices.delete(name);
    else choices.set(name, value);
  }
  history.replaceState(null, "", `#${choices}`);
}
// The whole number that was chosen before the reload, if it is below `stop`.
function recalled(name, stop) {
  const value = /^\d+$/.test(choices.get(name)) ? Number(choices.get(name)) : stop;
  return value < stop ? value : undefined;
}

function enlarge(image) {
  const large = make("img", { src: image.src, alt: image.alt, width: Math.round(1.5 * image.naturalWidth) });
  const dialog = make("dialog", { onclose: () => dialog.remove() }, make("button", { onclick: () => dialog.close() }, "Close"), large);
  document.body.append(dialog);
  dialog.showModal();
}

// The browser's own "Save as PDF" keeps the picture's lines and text, on a page of its size.
async function printAlone(image) {
  const [width, height] = [image.naturalWidth, image.naturalHeight];
  const copy = make("img", { src: image.src, width, height });
  byId("alone")?.remove();
  const alone = make("div", { id: "alone" }, make("style", {}, `@page { size: ${width + 2}px ${height + 2}px; margin: 0; }`), copy);
  document.body.append(alone);
  document.documentElement.classList.add("printing");
  await copy.decode();
  addEventListener("afterprint", () => {
    alone.remove();
    document.documentElement.classList.remove("printing");
  }, { once: true });
  print();
}

// The pictures of levels that start out of view come compressed, and share their bitmaps.
async function unpack(image, bitmaps) {
  const bytes = Uint8Array.from(atob(image.dataset.packed), (letter) => letter.charCodeAt(0));
  const text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  const svg = text.replace(/(xlink:href="data:image\/png;base64,)(\d+)/g, (_, start, number) => start + bitmaps[number]);
  const reader = new FileReader();
  reader.onload = () => (image.src = reader.result);
  reader.readAsDataURL(new Blob([svg], { type: "image/svg+xml" }));
}

function offerPictures() {
  for (const figure of every("figure")) {
    const image = figure.querySelector("img");
    const svg = make("a", { href: "#", download: `${image.alt}.svg`, onclick: () => { svg.href = image.src; } }, "Save SVG");
    figure.querySelector("figcaption").append(link("Enlarge", () => enlarge(image)), svg, link("Save PDF", () => printAlone(image)));
  }
}

// Tables keep the rows of the one that is picked, and pictures bring out its curves.
function offerPick(select) {
  const curves = every("figure img[src]").map((image) => [image, atob(image.src.split(",")[1])]).filter(([, svg]) => svg.includes('id="run-0"'));
  const names = new Set([...select.options].map((option) => `${select.dataset.label} ${option.text}`));
  const named = every("figure").filter((figure) => names.has(figure.querySelector("img").alt));
  select.onchange = () => {
    const picked = select.value;
    every("[data-pick]").forEach((row) => (row.hidden = picked !== "" && row.dataset.pick !== picked));
    const name = `${select.dataset.label} ${select.selectedOptions[0].text}`;
    // Where pictures are named for the options, only the one that is picked stays.
    for (const figure of named) figure.hidden = picked !== "" && figure.querySelector("img").alt !== name;
    const style = `<style>[id^=run-] { opacity: .12 } #mean { opacity: .4 } #run-${picked} { opacity: 1 } #run-${picked} path { stroke-width: 2.5 !important; stroke-opacity: 1 !important }</style>`;
    for (const [image, svg] of curves) image.src = `data:image/svg+xml;base64,${btoa(picked ? svg.replace("</svg>", `${style}</svg>`) : svg)}`;
    remember({ pick: picked });
  };
  select.value = recalled("pick", select.querySelectorAll("option:not([value=''])").length) ?? select.value;
  select.onchange();
}

addEventListener("DOMContentLoaded", () => {
  every(".scripted").forEach((element) => (element.hidden = false));
  // Following a link would overwrite the choices in the address.
  every("nav a").forEach((anchor) => (anchor.onclick = (event) => {
    event.preventDefault();
    const heading = byId(anchor.hash.slice(1));
    heading.scrollIntoView();
    heading.focus();
  }));
  const bitmaps = JSON.parse(byId("bitmaps")?.textContent ?? "[]");
  every("img[data-packed]").forEach((image) => unpack(image, bitmaps));
  offerPictures();
  every("#pick").forEach(offerPick);
});
