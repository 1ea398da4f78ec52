// Compiles, optimises, deoptimises and collects two chains of calls by turns. They differ only in
// their names, so each takes the other's place in the heap. Neither ever calls the other.
import process from "node:process";
import { setImmediate } from "node:timers";
import vm from "node:vm";

const sourceOf = (name, serial) => `(() => {
  function ${name}Leaf(x) {
    for (let i = 0; i < 300; i++) x = (x * 3 + ${serial}) % 1009;
    return x;
  }
  function ${name}Middle(x) { return [x, x].map(function ${name}Each(y) { return ${name}Leaf(y); })[0]; }
  function ${name}Work(x, spoil) {
    if (spoil) %DeoptimizeFunction(${name}Work);
    return ${name}Middle(x) + 1;
  }
  return function ${name}Run() {
    %PrepareFunctionForOptimization(${name}Work);
    for (let i = 0; i < 1200; i++) {
      if (i === 300) %OptimizeFunctionOnNextCall(${name}Work);
      ${name}Work(i, i === 900);
    }
  };
})()`;

let serial = 0;

function turn() {
  const name = ++serial % 2 ? "alpha" : "omega";
  const run = vm.runInThisContext(sourceOf(name, serial), { filename: `${name}.js` });
  // Some last for long enough to be met by a profiler that reads its samples in batches.
  const until = Date.now() + (serial % 15 ? 0 : 200);
  do {
    if (name === "alpha") run();
    else run();
  } while (Date.now() < until);
  if (serial % 3 === 0) globalThis.gc();
  setImmediate(turn);
}

turn();
process.stdout.write(`${process.pid}\n`);
