// speedscope_import.js PACKAGE FILE: prints, as JSON, what speedscope's own importer makes of FILE.
// The package has only the browser's bundle, so that is run until it has loaded its importer.
const fs = require("fs");
const path = require("path");
const vm = require("vm");

function loadImporter(folder) {
  const release = path.join(folder, "dist/release");
  const name = fs.readdirSync(release).find((each) => /^speedscope-.*\.js$/.test(each));
  const bundle = fs.readFileSync(path.join(release, name), "utf8");
  const exported = /\(([\w$]+),\{[^}]*importProfileGroupFromText:/.exec(bundle)[1];
  const loading = new RegExp(`Promise\\.resolve\\(\\)\\.then\\(\\(\\)=>\\([\\w$]+\\(\\),${exported}\\)\\);`);
  const anything = new Proxy(function () {}, {
    get: (_, key) => (key === Symbol.toPrimitive ? () => "" : anything),
    apply: () => anything,
    construct: () => anything,
  });
  const browser = {
    self: anything, window: anything, document: anything, navigator: anything, console: anything,
    TextDecoder, TextEncoder, URL, setTimeout, clearTimeout,
  };
  vm.runInNewContext(bundle.replace(loading, (load) => `0;globalThis.importer=${load}return;`), browser);
  return browser.importer;
}

// The bars of the Time Order view that have no bar on top of them, from left to right.
function timeOrder(profile) {
  const stack = [], bars = [];
  let since = 0;
  const advance = (value) => {
    if (value > since) bars.push([stack.join(";"), value - since]);
    since = value;
  };
  profile.forEachCall(
    (node, value) => { advance(value); stack.push(node.frame.name); },
    (node, value) => { advance(value); stack.pop(); });
  return bars;
}

function describe(profile) {
  const frames = [];
  profile.forEachFrame((frame) => frames.push({
    name: frame.name, file: frame.file, line: frame.line,
    self: frame.getSelfWeight(), total: frame.getTotalWeight(),
  }));
  return {
    name: profile.getName(), unit: profile.getWeightUnit(), total: profile.getTotalWeight(),
    shown: profile.formatValue(profile.getTotalWeight()), order: timeOrder(profile), frames,
  };
}

async function main(folder, file) {
  const importer = await loadImporter(folder);
  const group = await importer.importProfileGroupFromText(path.basename(file), fs.readFileSync(file, "utf8"));
  console.log(JSON.stringify({ name: group.name, profiles: group.profiles.map(describe) }));
}

// Node would print the bundle's whole line with an error.
main(...process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exit(1);
});
