// Keeps views in the browser's history, so that Back undoes a step and Forward does it again.

/** @typedef {{state: unknown, address?: string}} Entry As history.pushState() takes them. */

/**
 * Any object, which stands for one drag or one spell of typing. All its changes are one step.
 * @typedef {object} Gesture
 */

/** Browsers limit how often a page may change its history. */
const AMEND_DELAY = 100;

/**
 * @param {"pushState" | "replaceState"} method
 * @param {Entry} entry
 */
function writeEntry(method, { state, address }) {
  try {
    history[method](state, "", address);
  } catch {
    // A frame without an address of its own, as in a notebook, has nowhere to keep the view.
  }
}

export class Steps {
  /** @type {Gesture | undefined} that made the last step */
  gesture;
  /** @type {Entry | null} */
  amended = null;
  timer = 0;

  /** @param {() => void} restore shows the entry that the user has gone to */
  constructor(restore) {
    addEventListener("popstate", () => {
      this.amended = null;
      this.gesture = undefined;
      restore();
    });
  }

  /** @param {Gesture} [gesture] */
  isUnderWay(gesture) {
    return gesture !== undefined && gesture === this.gesture;
  }

  /**
   * @param {Entry} entry
   * @param {Gesture} [gesture]
   */
  take(entry, gesture) {
    if (this.isUnderWay(gesture)) return this.amend(entry);
    this.flush();
    this.gesture = gesture;
    writeEntry("pushState", entry);
  }

  /**
   * Changes the present entry, for what is no step of its own.
   * @param {Entry} entry
   */
  amend(entry) {
    this.amended = entry;
    clearTimeout(this.timer);
    this.timer = window.setTimeout(() => this.flush(), AMEND_DELAY);
  }

  flush() {
    if (this.amended) writeEntry("replaceState", this.amended);
    this.amended = null;
  }
}
