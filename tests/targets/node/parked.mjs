// Blocks in a read, and first reports its stack as V8 sees it.
import { Buffer } from "node:buffer";
import { readSync, writeSync } from "node:fs";
import vm from "node:vm";

function report() {
  Error.prepareStackTrace = (_, sites) =>
    sites.map((site) => [site.getFunctionName() ?? "<anonymous>", site.getLineNumber()]);
  const stack = new Error().stack.slice(1);
  writeSync(1, `${JSON.stringify(stack)}\n`);
}

function park() {
  const byte = Buffer.alloc(1);
  readSync(0, byte, (report(), 0), 1);
}

class Gate {
  open(next) {
    const callback = () => next();
    [1].forEach(callback);
  }
}

// Lines end in each way that the language allows, and some are long.
const source = `// ${"水".repeat(3000)}\r\n\r\u2028(function 𝑥(next) {\n\n  next();\n})`;
const options = { filename: "/srv/node_modules/kit/far.js", lineOffset: 100 };
const far = vm.runInThisContext(source, options);

function main() {
  const gate = new Gate();
  far(() => gate.open(park));
}

main();
