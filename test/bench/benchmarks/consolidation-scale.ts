/** Usage: npm run bench -- consolidation-scale. How long the search takes to try every node of a large cluster. */

import { bundle, inScratch, runForJson } from '../support/processes.ts';

/** Half of the `disrupt` function's timeout. */
const MAX_SEARCH_MS = 60_000;

export function run(): Promise<boolean> {
  return inScratch(async (folder) => {
    const probe = await bundle(new URL('../support/large-cluster-probe.ts', import.meta.url), folder);
    const rows = ['full', 'half empty'].map((fill) => ({
      fill,
      ...runForJson<{ 'longest ms': number; untried: number }>([probe, fill]),
    }));
    console.table(rows);
    return rows.every((row) => row['longest ms'] <= MAX_SEARCH_MS && (row.fill !== 'full' || row.untried === 0));
  });
}
