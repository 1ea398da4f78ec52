// Each call is on a line of its own, so a stack can be checked against this text. It reports once
// all of it is as compiled as it will get. With "worker", a worker thread does the work.
import process from "node:process";
import { setImmediate } from "node:timers";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { isMainThread, parentPort, Worker } from "node:worker_threads";

function millstone(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = (sum + i * i) % 1009;
  return sum;
}

function wheatHusk(count) {
  const flour = millstone(count);
  return flour + 1;
}

function wheat(count) {
  const half = count >> 1;
  return wheatHusk(half) + 1;
}

class Rye {
  constructor(count) {
    this.flour = ryeHusk(count);
  }
}

// It is called with fewer arguments than it takes.
function ryeHusk(count, extra) {
  const wanted = extra ?? count;
  return millstone(wanted);
}

function rye(count) {
  const grain = new Rye(count);
  return grain.flour;
}

function fibonacci(n) {
  if (n < 2) return n;
  return fibonacci(n - 1) + fibonacci(n - 2);
}

const sack = {
  toJSON() {
    const depth = 11;
    return fibonacci(depth);
  },
};

const größe = (text) => {
  const pattern = /(a|b)+c/;
  return pattern.test(text);
};

function grind(count) {
  let sum = wheat(count);
  sum += rye(count);
  sum += größe("abababababababababababab");
  return sum + JSON.stringify(sack).length; // which is C++, and calls toJSON()
}

function turn() {
  for (let i = 0; i < 200; i++) grind(400);
  setImmediate(turn);
}

function start() {
  // So that it is never inlined, and its callers' frames are always at a call.
  setFlagsFromString("--allow-natives-syntax");
  new Function("f", "%NeverOptimizeFunction(f)")(millstone);
  for (let i = 0; i < 8000; i++) grind(4);
  setImmediate(turn);
}

const report = () => process.stdout.write(`${process.pid}\n`);
if (!isMainThread) {
  start();
  parentPort.postMessage("started");
} else if (process.argv[2] === "worker") {
  let left = 2;
  for (let i = 0; i < 2; i++)
    new Worker(fileURLToPath(import.meta.url)).on("message", () => --left || report());
} else {
  start();
  report();
}
