// Runs JavaScript, compiled and interpreted, that calls C++ which calls JavaScript again.
// It prints its pid once all of it has run, and each line of input has it run new code.
import process from "node:process";
import { setImmediate } from "node:timers";
import vm from "node:vm";

function arithmetic(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum += Math.sqrt(i);
  return sum;
}

class Order {
  get total() {
    return arithmetic(3000);
  }

  // JSON.stringify is written in C++.
  toJSON() {
    return { total: this.total, words: "a bb ccc".repeat(20).split(/ +/) };
  }
}

function serialise(orders) {
  return JSON.stringify(orders).length;
}

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

let extra = () => 0;

function round() {
  const orders = Array.from({ length: 20 }, () => new Order());
  for (let i = 0; i < 20; i++) serialise(orders) + fibonacci(18) + extra();
  setImmediate(round);
}

// Makes megabytes of code.
function flood() {
  for (let i = 0; i < 3000; i++) vm.runInThisContext(`(() => ${i})()`);
}

process.stdin.on("data", (line) => {
  const name = line.toString().trim();
  if (name === "flood") flood();
  const source = `(function ${name}() { let s = 0; for (let i = 0; i < 4e5; i++) s += i % 7; return s; })`;
  extra = vm.runInThisContext(source, { filename: "/made up/node_modules/kit/later.js" });
  extra();
  process.stdout.write(`${process.pid}\n`);
});
round();
process.stdout.write(`${process.pid}\n`);
