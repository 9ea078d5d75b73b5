// An implementation in JavaScript, speaking the protocol in docs/protocol.md.
//
//   attention-claims check --claims-command "node examples/learner.js"

"use strict";

const readline = require("node:readline");

const lines = readline.createInterface({ input: process.stdin })[Symbol.asyncIterator]();

function send(message) {
  process.stdout.write(JSON.stringify(message) + "\n");
}

async function receive() {
  const { value, done } = await lines.next();
  if (done) process.exit(0);
  return JSON.parse(value);
}

async function ask(batch) {
  send({ type: "query", X: batch });
  const reply = await receive();
  if (reply.type === "rejected") throw new Error(reply.message);
  return reply.y;
}

class NotIdentifiable extends Error {}

const range = (n) => Array.from({ length: n }, (_, i) => i);
const dot = (x, y) => x.reduce((sum, entry, i) => sum + entry * y[i], 0);
const add = (x, y) => x.map((entry, i) => entry + y[i]);
const unit = (d, i, length = 1) => range(d).map((k) => (k === i ? length : 0));
const logit = (p) => Math.log(p / (1 - p));

const readValues = (d) => ask(range(d).map((i) => [unit(d, i)]));

// The weight that the first token gets in [q + u; q], for each q.
async function readWeights(u, qs, v) {
  const answers = await ask(qs.map((q) => [add(q, u), q]));
  return answers.map((y, j) => (y - dot(qs[j], v)) / dot(u, v));
}

const functions = {
  attention({ X, heads }) {
    let total = 0;
    for (const [W, v] of heads) {
      const key = W.map((row) => dot(row, X.at(-1)));
      const scores = X.map((x) => dot(x, key));
      const highest = Math.max(...scores);
      const weights = scores.map((score) => Math.exp(score - highest));
      total += dot(weights, X.map((x) => dot(x, v))) / weights.reduce((a, b) => a + b);
    }
    return total;
  },

  clipped_logit({ alpha }) {
    const c = 1 / (1 + Math.exp(0.5));
    return logit(Math.min(Math.max(alpha, c), 1 - c));
  },

  // The paper's coordinate probes: u = e_i, or e_i + e_p wherever v_i = 0.
  async learn_single_head({ d }) {
    const v = await readValues(d);
    const p = v.findIndex((entry) => entry !== 0);
    if (p < 0) throw new NotIdentifiable("v is zero");
    const qs = range(d).map((j) => unit(d, j));
    const scores = [];
    for (const i of range(d)) {
      const u = v[i] === 0 ? add(qs[i], qs[p]) : qs[i];
      scores.push((await readWeights(u, qs, v)).map(logit));
    }
    return [scores.map((row, i) => row.map((s, j) => (v[i] === 0 ? s - scores[p][j] : s))), v];
  },

  async learn_noisy({ d, norm_bound }) {
    const [a, b] = [0.5, 1 / norm_bound];
    const v = await readValues(d);
    const qs = range(d).map((j) => unit(d, j, a));
    const W = [];
    for (const i of range(d)) {
      const weights = await readWeights(unit(d, i, b), qs, v);
      W.push(weights.map((alpha) => functions.clipped_logit({ alpha }) / (a * b)));
    }
    return [W, v];
  },
};

async function main() {
  await receive();
  send({ type: "hello", protocol: 1, functions: Object.keys(functions) });
  for (;;) {
    const call = await receive();
    try {
      send({ type: "result", value: await functions[call.function](call.arguments) });
    } catch (error) {
      if (error instanceof NotIdentifiable) {
        send({ type: "refusal", name: "NotIdentifiable", message: error.message });
      } else {
        send({ type: "error", message: error.message, traceback: error.stack });
      }
    }
  }
}

main();
