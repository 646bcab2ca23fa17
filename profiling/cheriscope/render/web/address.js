// Keeps a view in the address after the #, so that a link reopens it and Back undoes a step.

/** @template {Record<string, string | boolean>} State */
export class Address {
  /**
   * @param {State} defaults Only what differs from these is written.
   * @param {(state: State) => void} show Called now, and after every change.
   * @param {string} prefix Tells apart the keys of several graphs on one page.
   */
  constructor(defaults, show, prefix = "") {
    this.defaults = defaults;
    this.show = show;
    this.prefix = prefix;
    this.state = this.read();
    /** The keys of the last change. */
    this.changed = "";
    addEventListener("popstate", () => {
      this.changed = "";
      show(this.state = this.read());
    });
    show(this.state);
  }

  read() {
    const given = new URLSearchParams(location.hash.slice(1));
    const entries = Object.entries(this.defaults).map(([key, fallback]) => {
      const text = given.get(this.prefix + key);
      return [key, text === null ? fallback : typeof fallback === "boolean" ? text === "1" : text];
    });
    return /** @type {State} */ (Object.fromEntries(entries));
  }

  /** @param {Partial<State>} change */
  go(change) {
    if (Object.entries(change).every(([key, value]) => this.state[key] === value)) return;
    this.state = { ...this.state, ...change };
    const given = new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
    for (const [key, value] of Object.entries(this.state)) {
      if (value === this.defaults[key]) given.delete(this.prefix + key);
      else given.set(this.prefix + key, typeof value === "boolean" ? String(Number(value)) : value);
    }
    // Typing a search is one step, however many letters it has.
    const changed = Object.keys(change).join();
    const record = changed === "search" && this.changed === changed ? "replaceState" : "pushState";
    this.changed = changed;
    this.show(this.state);
    try {
      history[record](null, "", `#${given.toString().replaceAll("%3B", ";")}`);
    } catch {
      // A sandboxed frame, as in a notebook, has no address to keep it in.
    }
  }
}
