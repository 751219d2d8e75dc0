// Does any arm beat 20%? A complete test, with types generated from openapi.yaml.
// Run `npm install` here. Then, beside `murphy.key`, against a running server:
// node examples/typescript/threshold.ts [URL]
import { readFileSync } from "node:fs";
import createClient from "openapi-fetch";
import type { components, paths } from "./murphy.js";

const key = process.env.MURPHY_KEY || readFileSync("murphy.key", "utf8").trim();
const api = createClient<paths>({
  baseUrl: process.argv[2] ?? "http://127.0.0.1:8000",
  headers: { Authorization: `Bearer ${key}` },
});

const rates: Record<string, number> = { a: 0.1, b: 0.15, c: 0.4 };

// Replace this with a real measurement.
function observe(arm: string): number {
  return Math.random() < rates[arm] ? 1 : 0;
}

function unwrapResponse<T>({ data, error }: { data?: T; error?: unknown }): T {
  if (data === undefined) throw new Error(JSON.stringify(error));
  return data;
}

const test = unwrapResponse(
  await api.POST("/v1/tests", {
    body: { question: { type: "threshold", of: "max", threshold: 0.2 }, arms: Object.keys(rates) },
  }),
);

async function requestNextArm(body: components["schemas"]["NextRequest"]) {
  const params = { path: { test_id: test.id } };
  return unwrapResponse(await api.POST("/v1/tests/{test_id}/next", { params, body }));
}

let step = await requestNextArm({});
while (step.assignment && step.arm) {
  step = await requestNextArm({ outcome: { assignment: step.assignment, value: observe(step.arm) } });
}
if (!step.decision) console.log(`No verdict yet: the test is ${step.status}.`);
// The runner of a blinded test gets the verdict without its summary.
else console.log("summary" in step.decision ? step.decision.summary : step.decision.verdict);
