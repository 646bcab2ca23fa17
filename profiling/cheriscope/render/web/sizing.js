// Keeps a graph as wide as its place, on the screen and on paper.

const PRINTED_WIDTH = 1000;

/**
 * Returns a function that draws again.
 * @param {SVGSVGElement} svg
 * @param {Element} gauge An element as wide as the graph. An outermost <svg> reports no resizing.
 * @param {(width: number, printing: boolean) => number} draw Returns the height that it took.
 */
export function keepSized(svg, gauge, draw) {
  let [drawnWidth, printing] = [0, false];
  const redraw = () => {
    svg.removeAttribute("viewBox");
    svg.style.width = printing ? `${PRINTED_WIDTH}px` : "100%";
    drawnWidth = printing ? PRINTED_WIDTH : svg.getBoundingClientRect().width;
    if (drawnWidth <= 0) return;
    const height = draw(drawnWidth, printing);
    svg.setAttribute("height", String(height));
    svg.style.height = printing ? "auto" : `${height}px`;
    if (!printing) return;
    // No script runs once the paper's width is known, so the picture must scale by itself.
    svg.setAttribute("viewBox", `0 0 ${drawnWidth} ${height}`);
    svg.style.width = "100%";
  };
  for (const [event, value] of Object.entries({ beforeprint: true, afterprint: false })) {
    addEventListener(event, () => {
      printing = value;
      redraw();
    });
  }
  new ResizeObserver(() => {
    if (!printing && svg.getBoundingClientRect().width !== drawnWidth) {
      requestAnimationFrame(redraw);
    }
  }).observe(gauge);
  return redraw;
}
