/** Usage: consolidate-probe CASE CATALOG. Times consolidation to its end, the first time that this process runs it. */

import { costsOf } from '../../../cli/plan/actions.ts';
import { consolidatedPreview } from '../../../cli/plan/consolidate.ts';
import { previewPlan } from '../../../cli/plan/preview.ts';
import { loadSituation } from '../../../cli/plan/situation.ts';

const [file = '', catalog] = process.argv.slice(2);
const situation = await loadSituation({ filename: [file], catalog });

const [start, cpuStart] = [performance.now(), process.cpuUsage()];
let rounds = 0;
const { actions } = consolidatedPreview(situation, previewPlan(situation), Date.now(), () => rounds++);
const [solveMs, cpuMs] = [performance.now() - start, process.cpuUsage(cpuStart).user / 1000];

console.log(JSON.stringify({ solveMs, cpuMs, rounds, cost: costsOf(actions).after }));
