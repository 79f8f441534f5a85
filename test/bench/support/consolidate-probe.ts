/** Usage: consolidate-probe CASE CATALOG. Times consolidation to its end, the first time that this process runs it. */

import { loadFacts } from '../../../cli/input/facts.ts';
import { costsOf } from '../../../cli/plan/actions.ts';
import { previewPlan } from '../../../cli/plan/preview.ts';

const [file = '', catalog] = process.argv.slice(2);
const { facts } = await loadFacts({ filename: [file], catalog });

const [start, cpuStart] = [performance.now(), process.cpuUsage()];
let rounds = 0;
const { actions } = previewPlan(facts, { consolidate: true, onRound: () => rounds++ });
const [solveMs, cpuMs] = [performance.now() - start, process.cpuUsage(cpuStart).user / 1000];

console.log(JSON.stringify({ solveMs, cpuMs, rounds, cost: costsOf(actions).after }));
