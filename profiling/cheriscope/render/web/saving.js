// Saves the current view as SVG or PNG, and any text as a file.

/** @import { Scene } from "./graph.js" */
import { html, shape } from "./dom.js";
import { Graph } from "./graph.js";

const SAVED_WIDTH = 1200;
const PIXELS_PER_POINT = 2;
const LARGEST_CANVAS = 16000;
const [LINE, SWATCH, CAPTION_CHARACTER, TITLE_CHARACTER] = [18, 13, 7, 11];
const DOWNLOAD_MILLISECONDS = 60_000;

/** @param {Blob} content @param {string} title @param {string} suffix */
export function download(content, title, suffix) {
  const stem = title.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "").slice(0, 80);
  const link = html("a", {
    href: URL.createObjectURL(content),
    download: `${stem || "cheriscope"}.${suffix}`,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_MILLISECONDS);
}

/** @param {string} text @param {number} columns */
const linesOf = (text, columns) =>
  text.match(new RegExp(`\\S.{0,${columns - 1}}(?=\\s|$)|\\S{${columns}}`, "gu")) ?? [];

/** The title, captions and legend as plain SVG, and the y at which they end. @param {Scene} scene */
function heading({ data, painter, search, view }) {
  const { margin } = data.geometry;
  const [group, room] = [shape("g", { class: "heading" }), SAVED_WIDTH - 2 * margin];
  let y = margin;
  for (const line of linesOf(data.title, Math.floor(room / TITLE_CHARACTER))) {
    group.append(shape("text", { class: "title", x: margin, y: (y += 22) - 4 }, line));
  }
  for (
    const caption of [
      ...data.captions,
      view.search && `Search for ${view.search}. ${search.message}`,
    ]
  ) {
    for (const line of linesOf(caption, Math.floor(room / CAPTION_CHARACTER))) {
      group.append(shape("text", { x: margin, y: (y += LINE) - 2 }, line));
    }
  }
  let x = SAVED_WIDTH;
  for (const [paints, meaning] of painter.legend) {
    const advance = paints.length * SWATCH + 5 + meaning.length * CAPTION_CHARACTER;
    if (x + advance > room + margin) [x, y] = [margin, y + LINE + 4];
    group.append(
      ...swatches(paints, x, y - SWATCH),
      shape("text", { x: x + paints.length * SWATCH + 5, y: y - 2 }, meaning),
    );
    x += advance + 10;
  }
  return { group, bottom: y + margin };
}

/** @param {string[]} paints */
export const swatches = (paints, x = 0, y = 0) =>
  paints.map((paint, place) =>
    shape(
      "g",
      { class: paint },
      shape("rect", { x: x + place * SWATCH, y, width: SWATCH, height: SWATCH }),
    )
  );

/** A picture that needs no script, in the theme that is on show. @param {Scene} scene @param {string} styleSheet */
function stillPicture(scene, styleSheet) {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const theme = scene.view.theme === "auto" ? (prefersDark ? "dark" : "light") : scene.view.theme;
  const [{ group, bottom }, frames] = [heading(scene), shape("g", { class: "frames" })];
  const height = new Graph(frames).draw(scene, SAVED_WIDTH, bottom);
  for (const frame of frames.children) {
    frame.prepend(shape("title", {}, frame.getAttribute("aria-label") ?? ""));
  }
  const svg = shape(
    "svg",
    {
      class: `flame-graph ${theme}`,
      width: SAVED_WIDTH,
      height,
      viewBox: `0 0 ${SAVED_WIDTH} ${height}`,
    },
    shape("style", {}, styleSheet),
    shape("rect", { class: "paper", width: "100%", height: "100%" }),
    group,
    frames,
  );
  return { text: new XMLSerializer().serializeToString(svg), height };
}

/** @param {Scene} scene @param {string} styleSheet */
export function saveSvg(scene, styleSheet) {
  download(
    new Blob([stillPicture(scene, styleSheet).text], { type: "image/svg+xml" }),
    scene.data.title,
    "svg",
  );
}

/** @param {Scene} scene @param {string} styleSheet */
export async function savePng(scene, styleSheet) {
  const { text, height } = stillPicture(scene, styleSheet);
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  const scale = Math.min(PIXELS_PER_POINT, LARGEST_CANVAS / height);
  const canvas = html("canvas", {
    width: Math.round(SAVED_WIDTH * scale),
    height: Math.round(height * scale),
  });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((png) => png && download(png, scene.data.title, "png"));
}
