/** The limit counters: for each pool, the sum of its claims' charges. They change only together with a claim. */

import { addResources, type Resources, subtractResources, withoutZeros } from '../apis/kubernetes/resources.ts';
import { type Claim, isLeaving } from '../model/claim.ts';
import type { Tables, Write } from '../ports/tables.ts';
import { decodeItem, readPartition } from './items.ts';

const PARTITION = 'USAGE';

function countedCharge(claim: Claim | undefined): Resources {
  return claim && !isLeaving(claim) ? claim.charge : {};
}

export function usageWrites(changes: readonly { readonly before?: Claim; readonly after?: Claim }[]): Write[] {
  const deltas = new Map<string, Resources>();
  for (const { before, after } of changes) {
    const pool = (after ?? before)?.nodePool;
    if (pool === undefined) continue;
    const delta = subtractResources(countedCharge(after), countedCharge(before));
    deltas.set(pool, withoutZeros(addResources(deltas.get(pool) ?? {}, delta)));
  }
  return [...deltas]
    .filter(([, amounts]) => Object.keys(amounts).length > 0)
    .map(([pool, amounts]) => ({ table: 'state', kind: 'add', key: { pk: PARTITION, sk: pool }, amounts }));
}

export async function readUsage(tables: Tables): Promise<Map<string, Resources>> {
  const items = await readPartition(tables, PARTITION);
  return new Map(items.map((item) => [item.sk, withoutZeros(decodeItem<Resources>(item))]));
}
