/** Usage: npm run bench -- consolidation [--seeds 1,2,3] [--budget 10%]. Where `tenon plan --consolidate` ends. */

import { join } from 'node:path';
import { inBench, onFragmented } from '../support/fragmented.ts';
import { bundle, runForJson, runToFile } from '../support/processes.ts';

const MAX_SOLVE_MS = 5000;

export function run(args: string[]): Promise<boolean> {
  return onFragmented(args, async ({ folder, tenon, input, catalog }) => {
    const plan = join(folder, 'plan.json');
    runToFile([tenon, 'plan', '--consolidate', '-f', input, '--catalog', catalog, '-o', 'json'], plan);
    const { violations, nodes, costPerHour } = runForJson<{ violations: number; nodes: number; costPerHour: number }>([
      inBench('check.mjs'),
      input,
      plan,
    ]);
    const probe = await bundle(new URL('../support/consolidate-probe.ts', import.meta.url), folder);
    const { solveMs, cpuMs, rounds, cost } = runForJson<Record<'solveMs' | 'cpuMs' | 'rounds' | 'cost', number>>([
      probe,
      input,
      catalog,
    ]);
    const referee = violations === 0 ? 'valid' : `${violations} violations`;
    return {
      costPerHour,
      columns: { referee, nodes, rounds, 'solve ms': Math.round(solveMs), 'CPU ms': Math.round(cpuMs) },
      misses: {
        validity: violations > 0,
        repeatability: Math.abs(cost - costPerHour) > 1e-3,
        time: solveMs > MAX_SOLVE_MS,
      },
    };
  });
}
