// The script of a report's page: its topics, its tables and its explorer.

import { Address } from "./address.js";
import { explore } from "./explorer.js";
import { enliven } from "./tables.js";

const PRINTED_TABLE_WIDTH = 940;

/** Shows one topic at a time. A link to an element shows the topic that holds it. */
function navigate() {
  const topics = [...document.querySelectorAll(".topic")];
  const links = [...document.querySelectorAll("nav a")];
  const address = new Address({ topic: topics[0].id }, ({ topic }) => {
    const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    const shown = target?.closest(".topic") ?? topics.find(({ id }) => id === topic) ?? topics[0];
    topics.forEach((each, index) => {
      each.classList.toggle("elsewhere", each !== shown);
      links[index].ariaCurrent = each === shown ? "page" : null;
    });
    target?.scrollIntoView({ block: "nearest" });
  });
  links.forEach((link, index) =>
    link.addEventListener("click", (event) => {
      event.preventDefault();
      if (!location.hash.includes("=")) {
        // Leave a link to an element behind, or it would hold its own topic on show.
        address.state.topic = "";
        history.replaceState(null, "", "#");
      }
      address.go({ topic: topics[index].id });
    })
  );
}

/** Paper shows every topic, and cannot scroll, so a table that is too wide is made smaller. */
function prepareForPaper() {
  addEventListener("beforeprint", () => {
    document.body.classList.add("printing");
    for (const more of document.querySelectorAll("header details")) more.setAttribute("open", "");
    for (const table of document.querySelectorAll("table")) {
      table.style.width = "min-content";
      table.style.setProperty(
        "--printed-zoom",
        String(Math.min(1, PRINTED_TABLE_WIDTH / table.offsetWidth)),
      );
      table.style.width = "";
    }
  }, { capture: true });
  addEventListener("afterprint", () => document.body.classList.remove("printing"));
}

prepareForPaper();
for (const table of document.querySelectorAll("table")) {
  enliven(
    table,
    table.caption?.textContent || table.closest("section")?.querySelector("h2")?.textContent ||
      "table",
  );
}
for (const explorer of document.querySelectorAll("div.explorer")) {
  explore(/** @type {HTMLElement} */ (explorer));
}
navigate();
