// scenes.js SCENE WARM_UP_MILLISECONDS [ADD_ON]: prints "ready" once warm, and never ends.
const fs = require('fs');
const { Readable, Transform, Writable } = require('stream');
const { pipeline } = require('stream/promises');
const { Worker, isMainThread } = require('worker_threads');

function leaf(x, turns) {
  x |= 0;
  for (let i = 0; i < turns; i++) x = (x * 3 + 1) | 0; // the hot line
  return x;
}

function sixty(x) {
  return leaf(x, 600) + 1; // sixty's call
}

function thirty(x) {
  return leaf(x, 300) + 2;
}

function ten(x) {
  return leaf(x, 100) + 3;
}

function split(x) {
  for (let i = 0; i < 100; i++) x = ten(thirty(sixty(x)));
  return x;
}

// Each function of these scenes calls only the next with its letter: a1, a2, a3.
class Shapes {
  a1(x) { return this.a2(x) + 1; }
  a2(x) { return Shapes.a3(`${x}`) + 1; }
  static a3(text) { return JSON.stringify({ text }).length; }
}

function b1(x) { return [x, 2, 3].map(b2)[0]; }
function b2(x) { return b3({ [`k${x & 7}`]: x }); }
function b3(object) { return /k(\d+)$/.exec(Object.keys(object)[0]).length; }
function c1(...all) { return c2.apply(null, all); }
function c2(x) { return new c3(x).x; }
function c3(x) { this.x = x + 1; }

function tiny(x) {
  const shapes = new Shapes();
  for (let i = 0; i < 300; i++) x = (shapes.a1(x + i) + b1(i) + c1(x, i)) & 0xffff;
  return x;
}

// Closures that are new on each turn, among enough garbage that they are soon moved.
function closures(x) {
  const a1 = () => {
    const a2 = (n) => {
      const a3 = () => Array.from({ length: 60 }, (_, i) => ({ i, n })).length; // anonymous
      return a3();
    };
    return a2(x);
  };
  const b1 = function () {
    const b2 = () => new Array(400).fill(x).length;
    return b2();
  };
  return (a1() + b1()) & 0xffff;
}

// A function that has never run before, for one turn. Its digit says who calls it.
let serial = 0;
function fresh(digit) {
  return new Function(`return function once${digit}(x) { // ${serial++}
    for (let i = 0; i < 40; i++) x += new Array(3000).fill(i).length;
    return x & 0xffff; }`)();
}
function use1(x) { return fresh(1)(x) + 1; }
function use2(x) { return fresh(2)(x) + 1; }
function unseen(x) { return use2(use1(x)); }

async function streams(x) {
  const source = Readable.from(Array.from({ length: 200 }, (_, i) => `${i + x}`));
  const upper = new Transform({ transform(chunk, _, done) { done(null, `${chunk}`.repeat(3)); } });
  await pipeline(source, upper, new Writable({ write(_, __, done) { queueMicrotask(done); } }));
  return x;
}

function calledFromC(x) { return leaf(x, 20000); }
function addOn(x) { return require(process.argv[4]).throughC(calledFromC, x); }

function descend(x, depth) { return depth ? descend(x, depth - 1) + 1 : leaf(x, 20000000); }
function deep(x) { return descend(x, 900); }

const cell = new Int32Array(new SharedArrayBuffer(4));
function waiting(x) {
  Atomics.wait(cell, 0, 0, 20); // the sleep
  return x;
}

// (func (export "spin") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) 1)))))
const SPIN = '0061736d0100000001050160017f0003020100070801047370696e00000a10010e000340200041016b22000d000b0b';
let spin;
function wasm(x) {
  spin ??= new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(SPIN, 'hex'))).exports.spin;
  spin(100000);
  return x;
}

function play(scene, x) {
  for (let i = 0; i < 20; i++) x = scene(x);
  return x;
}

async function main(name, warmUp) {
  const scene = { split, tiny, closures, unseen, streams, addOn, deep, waiting, wasm }[name];
  const warm = Date.now() + Number(warmUp);
  for (let x = 1, isReady = false; ;) {
    x = scene === streams ? await streams(x) : play(scene, x);
    if (!isReady && (isReady = Date.now() >= warm)) fs.writeSync(1, 'ready\n');
  }
}

if (process.argv[2] === 'worker' && isMainThread) new Worker(__filename, { argv: ['split', process.argv[3]] });
else main(process.argv[2], process.argv[3]);
