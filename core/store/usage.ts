/**
 * Each pool's use of its limits. tenon adds it up from the claims, so no counter is written at each change. The partition
 * `USAGE` shows it to users (docs/audit-tables.md), and to release 823b6dd, which plans from it.
 */

import { addResources, type Resources, subtractResources, withoutZeros } from '../apis/kubernetes/resources.ts';
import { isEqual } from '../base/equal.ts';
import { memo } from '../base/memo.ts';
import { type Claim, isLeaving } from '../model/claim.ts';
import type { Epoch } from '../model/facts.ts';
import type { Tables, Write } from '../ports/tables.ts';
import { epochCheck } from './epoch.ts';
import { readPartition } from './items.ts';

const PARTITION = 'USAGE';

function countedCharge(claim: Claim | undefined): Resources {
  return claim && !isLeaving(claim) ? claim.charge : {};
}

const usages = new WeakMap<readonly Claim[], ReadonlyMap<string, Resources>>();

/** By pool. */
export function usageOf(claims: readonly Claim[]): ReadonlyMap<string, Resources> {
  return memo(usages, claims, () => addUp(claims));
}

function addUp(claims: readonly Claim[]): Map<string, Resources> {
  const sums = new Map<string, Record<string, number>>();
  for (const claim of claims) {
    const sum = memo(sums, claim.nodePool, (): Record<string, number> => ({}));
    const charge = countedCharge(claim);
    for (const name in charge) sum[name] = (sum[name] ?? 0) + (charge[name] ?? 0);
  }
  return new Map([...sums].map(([pool, sum]) => [pool, withoutZeros(sum)]));
}

/** While claims are not sharded, functions of either release may plan, so the counters change with them. */
export function counterWrites(changes: readonly { readonly before?: Claim; readonly after?: Claim }[]): Write[] {
  const deltas = new Map<string, Resources>();
  for (const { before, after } of changes) {
    const claim = after ?? before;
    if (!claim || claim.sharded) continue;
    const delta = subtractResources(countedCharge(after), countedCharge(before));
    deltas.set(claim.nodePool, withoutZeros(addResources(deltas.get(claim.nodePool) ?? {}, delta)));
  }
  return [...deltas]
    .filter(([, amounts]) => Object.keys(amounts).length > 0)
    .map(([sk, amounts]) => ({ table: 'state', kind: 'add', key: { pk: PARTITION, sk }, amounts }));
}

/** Writes the counters that differ. `epoch` is from before the claims were read. Gives false if it has moved. */
export async function publishUsage(tables: Tables, claims: readonly Claim[], epoch: Epoch): Promise<boolean> {
  const usage = usageOf(claims);
  const items = await readPartition(tables, PARTITION);
  const stored = new Map(items.map(({ pk, sk, ...amounts }) => [sk, amounts]));
  // A planner that reads the counters must not lose a plan's charge to a sum from before that plan.
  const guard = claims.some(({ sharded }) => sharded) ? [] : [epochCheck(epoch)];
  for (const sk of new Set([...usage.keys(), ...stored.keys()])) {
    const zeros = Object.keys(stored.get(sk) ?? {}).map((name) => [name, 0]);
    const amounts = { ...Object.fromEntries(zeros), ...usage.get(sk) };
    if (isEqual(amounts, stored.get(sk) ?? {})) continue;
    const put: Write = { table: 'state', kind: 'put', item: { ...amounts, pk: PARTITION, sk } };
    if ((await tables.write([put, ...guard])) === 'conflict') return false;
  }
  return true;
}
