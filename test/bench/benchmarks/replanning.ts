import { bundle, inScratch, runForJson } from '../support/processes.ts';

/** It has no target: it shows how many moves consolidation can weigh in a second. */
export function run(): Promise<boolean> {
  return inScratch(async (folder) => {
    console.log('The 30 pods of one node, in a cluster of 1,000 nodes and 30,000 pods:');
    console.table(runForJson([await bundle(new URL('../support/replan-probe.ts', import.meta.url), folder)]));
    return true;
  });
}
