// One chain, called back from the native code of Array.prototype.map, for 0.5 s of CPU time.
function leaf(x) {
  for (let i = 0; i < 500000; i++) x = (x * 3 + 1) | 0;
  return x;
}

function middle(x) {
  return leaf(x) + 1;
}

function outer() {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 500000) [1, 2, 3].map(middle);
}

outer();
