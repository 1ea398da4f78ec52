// The facts of the run.
import { gapsName, spanName } from "./clock.js";
import { byId, element, fitted } from "./dom.js";
import { counted, duration } from "./figures.js";
import { isHeap } from "./heap.js";

/** @import { Model } from "./model.js" */

/** @type {Record<string, string | undefined>} */
const MODE_NAMES = { cpu: "CPU time", wall: "wall time", gil: "time with the GIL" };
/** @type {Record<string, string | undefined>} */
const ENGINE_NAMES = { bpf: "eBPF engine", remote: "remote engine" };

/** @param {Model} model */
function factsOf(model) {
  const { run, samples, processes, values, clock } = model;
  const runtimes = new Set(processes.map(({ runtime }) => runtime).filter(Boolean));
  const achieved = run.achievedRate === run.rate ? "" : `${Math.round(run.achievedRate)} of `;
  const isUncounted = !samples && !run.ticks && values.length > 0;
  const uncounted = isHeap(model) ? "a snapshot of the heap" : "an unknown number of samples";
  return [
    (isUncounted ? uncounted : counted(samples, "sample")) +
      (run.seconds ? ` in ${duration(run.seconds)}` : ""),
    MODE_NAMES[run.mode] ?? "",
    run.rate ? `${achieved}${run.rate} Hz` : "",
    run.engine && (ENGINE_NAMES[run.engine] ?? run.engine),
    runtimes.size === 1 ? [...runtimes][0] : "",
    run.service,
    run.host,
    clock ? spanName(clock, true) : "",
    clock ? gapsName(clock) : "",
    run.started && !clock
      ? new Date(run.started).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })
      : "",
  ].filter(Boolean);
}

/** @param {Model} model */
export function showHeader(model) {
  const { run, processes } = model;
  const many = processes.length > 1 && counted(processes.length, "process", "processes");
  const title = run.command || run.host || many || processes[0]?.name || "Profile";
  document.title = `${title} · pitviper`;
  byId("command").title = title;
  byId("command").append(fitted(title));
  const losses = run.losses.map(({ count, meaning }) =>
    element("span.loss", counted(count, meaning, meaning)),
  );
  const unread = model.clock?.unread;
  if (unread) losses.push(element("span.loss", counted(unread, "unreadable interval")));
  // Another tool's file does not say what it lost.
  if (!losses.length && run.engine) losses.push(element("span", "nothing lost"));
  byId("facts").append(...factsOf(model).map((fact) => element("span", fact)), ...losses);
}

/** @param {Model} model */
export function showEmpty({ run }) {
  const hint = element("span", "To see where the program waits, record with ");
  hint.append(element("code", "--mode wall"), ".");
  byId("empty").append(element("b", "No samples"), run.engine && run.mode !== "wall" ? hint : "");
  byId("empty").hidden = false;
  byId("theme").hidden = byId("help").hidden = true;
}
