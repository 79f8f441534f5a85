/** Usage: solve-probe CASE CATALOG EFFORT. Times the planner alone, the first time that this process runs it. */

import { loadFacts } from '../../../cli/input/facts.ts';
import { viewDisruption } from '../../../core/decide/disruption/disruption-view.ts';
import { startingFacts } from '../../../core/decide/forecast/facts.ts';
import { planNodes } from '../../../core/decide/planning/plan-nodes.ts';

const WARM_RUNS = 21;

const [file = '', catalog, effort] = process.argv.slice(2);
const { facts } = await loadFacts({ filename: [file], catalog, set: [`planningEffort=${effort}`] });
const input = viewDisruption(startingFacts(facts)).base;

const cpuBefore = process.cpuUsage();
const start = performance.now();
const { newNodes } = planNodes(input);
const solveMs = performance.now() - start;
const { user, system } = process.cpuUsage(cpuBefore);
const cpuMs = (user + system) / 1000;

// Each pass of the controller has a new snapshot, so only what is known of the instance types is warm.
const lonePodMs = Array.from({ length: WARM_RUNS }, (_, run) => {
  const pods = input.pods.slice(run, run + 1);
  const before = performance.now();
  planNodes({ ...input, pods, cluster: { ...input.cluster, pods } });
  return performance.now() - before;
}).sort((a, b) => a - b)[WARM_RUNS >> 1];

const cost = newNodes.reduce((sum, { options }) => sum + (options[0]?.offerings[0]?.price ?? 0), 0);
console.log(JSON.stringify({ solveMs, cpuMs, lonePodMs, cost, peakMb: process.resourceUsage().maxRSS / 1024 }));
