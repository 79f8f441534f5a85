import { bundle, inScratch, runForJson } from '../support/processes.ts';

/** Its target is that every guarantee holds. Takes a number of nodes in place of 1,000. */
export function run([nodes = '1000']: readonly string[]): Promise<boolean> {
  return inScratch(async (folder) => {
    console.log(`Simulated: ${nodes} spot nodes of 30 pods each, a third of them interrupted at once.`);
    const result = runForJson([await bundle(new URL('../support/storm-probe.ts', import.meta.url), folder), nodes]);
    console.log(result);
    return result.violations.length === 0;
  });
}
