// Logs the tests that Jest, Vitest and Mocha run, as ../hooking.py describes.
// Every Node process of a check loads it, so it does nothing in any other program.
"use strict";

const LOGS = "AGENT_VAULT_TEST_LOGS";
const folder = process.env[LOGS];
const script = process.argv[1] || "";
const log = `${folder}/${process.pid}-${process.hrtime().join("-")}`;

/** Adds options before any "--", and turns the hooks off for the runner's children. */
function addOptions(...options) {
  if (process.argv.some((word) => /^--(output-?file|json|listTests)/i.test(word))) return;
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
  delete process.env[LOGS];
}

function watchMocha(runner) {
  // Tests may replace these.
  const { openSync, writeSync } = require("fs");
  const { stringify } = JSON;
  const file = openSync(log, "a");
  const numbers = new Map();
  const add = (name, state) => writeSync(file, stringify(["mocha", name, state]) + "\n");
  const titleOf = (test) => (test.titlePath ? test.titlePath().join(" > ") : test.fullTitle());
  const nameOf = (test) => {
    const first = (test.retriedTest && test.retriedTest()) || test;
    if (!numbers.has(first)) numbers.set(first, numbers.size);
    return `${test.file}::${titleOf(test)}\0${numbers.get(first)}`;
  };
  // The first stands if the test ends the process.
  runner.on("test", (test) => add(nameOf(test), "failed"));
  runner.on("pass", (test) => add(nameOf(test), "passed"));
  runner.on("pending", (test) => add(nameOf(test), "skipped"));
  runner.on("fail", (test) =>
    add(test.type === "test" ? nameOf(test) : `* (${test.title} failed)`, "failed"),
  );
}

function hookMocha() {
  const Module = require("module");
  const load = Module.prototype.load;
  Module.prototype.load = function (path) {
    const result = load.apply(this, arguments);
    if (!/\/mocha\/lib\/runner\.c?js$/.test(path)) return result;
    Module.prototype.load = load;
    const prototype = (this.exports.Runner || this.exports).prototype;
    const run = prototype.run;
    prototype.run = function () {
      if (process.env[LOGS]) watchMocha(this);
      delete process.env[LOGS];
      return run.apply(this, arguments);
    };
    return result;
  };
}

if (folder && require("fs").existsSync(folder)) {
  if (/\/jest(\.js)?$/.test(script)) {
    addOptions("--json", `--outputFile=${log}.json`);
  } else if (/\/vitest(\.mjs)?$/.test(script)) {
    const hasOwn = process.argv.some((word) => word.startsWith("--reporter"));
    const shown = hasOwn ? [] : ["--reporter=default"];
    if (!process.argv.some((word) => /^(bench|list|typecheck)$/.test(word))) {
      addOptions(...shown, "--reporter=json", `--outputFile.json=${log}.json`);
    }
  } else if (/mocha/.test(script)) {
    hookMocha();
  }
}
