/** Runs a measurement on each seed of the `fragmented` case, and prints a row for each. */

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildCli } from '../../../scripts/bundles.ts';
import { hasShared, SHARED } from '../../shared.ts';
import { inScratch, runToFile } from './processes.ts';

/** The most that the cluster may cost in the end, over the lower bound. */
const TARGET = 1.15;

export const inBench = (name: string) => join(SHARED, 'bench', name);

export interface Site {
  readonly folder: string;
  readonly tenon: string;
  readonly input: string;
  readonly catalog: string;
  readonly seed: string;
}

export interface Figures {
  readonly costPerHour: number;
  readonly columns: object;
  readonly misses: Readonly<Record<string, boolean>>;
}

export async function onFragmented(
  args: string[],
  measure: (site: Site) => Figures | Promise<Figures>,
): Promise<boolean> {
  if (!hasShared) {
    console.log(`skipped: its case and referee are not in ${SHARED}`);
    return true;
  }
  const options = { seeds: { type: 'string', default: '1,2,3' }, budget: { type: 'string' } } as const;
  const { seeds, budget } = parseArgs({ args, options }).values;
  const bounds = JSON.parse(readFileSync(inBench('bounds.json'), 'utf8')).fragmented;
  return inScratch(async (folder) => {
    await buildCli(folder);
    const site = {
      folder,
      tenon: join(folder, 'tenon.mjs'),
      input: join(folder, 'case.json'),
      catalog: inBench('catalog.json'),
    };
    const rows: Record<string, { missed: string }> = {};
    for (const seed of seeds.split(',')) {
      runToFile([inBench('generate.mjs'), 'fragmented', seed], site.input);
      if (budget) setBudget(site.input, budget);
      rows[`fragmented ${seed}`] = rowOf(await measure({ ...site, seed }), bounds[seed]);
    }
    console.table(rows);
    return Object.values(rows).every(({ missed }) => missed === '');
  });
}

function setBudget(file: string, nodes: string): void {
  const list = JSON.parse(readFileSync(file, 'utf8'));
  for (const { kind, spec } of list.items) if (kind === 'NodePool') spec.disruption.budgets = [{ nodes }];
  writeFileSync(file, JSON.stringify(list));
}

function rowOf({ costPerHour, columns, misses }: Figures, bound: number | undefined) {
  const all = { ...misses, cost: bound !== undefined && costPerHour > bound * TARGET };
  return {
    '$/h': Number(costPerHour.toFixed(3)),
    ...(bound && { 'x bound': Number((costPerHour / bound).toFixed(3)), target: TARGET }),
    ...columns,
    missed: Object.entries(all)
      .flatMap(([what, missed]) => (missed ? what : []))
      .join(', '),
  };
}
