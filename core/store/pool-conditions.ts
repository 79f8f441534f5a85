/** NodePool conditions that workflows report as they go. The sweep copies them to each pool's status. */

import { trueCondition } from '../apis/kubernetes/conditions.ts';
import type { Condition } from '../apis/kubernetes/objects.ts';
import { DAY_MS } from '../base/time.ts';
import type { Cause } from '../model/claim.ts';
import type { Context } from '../ports/context.ts';
import type { Key, Tables } from '../ports/tables.ts';
import { decodeItem, encodeItem, expiry, readItem, readPartition } from './items.ts';

const PARTITION = 'POOL';
const KEPT_MS = 90 * DAY_MS;
const REGISTRATION = 'NodeRegistrationHealthy';
/** As in Karpenter, a pool is unhealthy when two of its last four nodes failed to register. */
const OUTCOMES_KEPT = 4;
const FAILURES_TOLERATED = 1;

export interface PoolCondition {
  readonly nodePool: string;
  readonly condition: Condition;
  /** The latest registrations, true for each that succeeded. */
  readonly outcomes?: readonly boolean[];
}

const keyOf = (nodePool: string, type: string): Key => ({ pk: PARTITION, sk: `${nodePool}#${type}` });

export async function readPoolConditions(tables: Tables): Promise<PoolCondition[]> {
  return (await readPartition(tables, PARTITION)).map(decodeItem<PoolCondition>);
}

export async function reportPoolCondition({ tables, clock }: Context, report: PoolCondition): Promise<void> {
  const fields = { ...report, expiresAt: expiry(clock.now() + KEPT_MS) };
  await tables.write([
    { table: 'state', kind: 'put', item: encodeItem(keyOf(report.nodePool, report.condition.type), fields) },
  ]);
}

/** Two reports at once may lose one outcome, which only delays the condition. */
export async function reportRegistration(context: Context, nodePool: string, failure?: Cause): Promise<void> {
  const stored = await readItem<PoolCondition>(context.tables, keyOf(nodePool, REGISTRATION));
  if (!failure && stored?.outcomes?.every(Boolean)) return;
  const outcomes = [...(stored?.outcomes ?? []), !failure].slice(-OUTCOMES_KEPT);
  const healthy = outcomes.filter((succeeded) => !succeeded).length <= FAILURES_TOLERATED;
  const unknown: Condition = { type: REGISTRATION, status: 'Unknown', ...failure };
  const unhealthy: Condition = { type: REGISTRATION, status: 'False', ...failure };
  const unchanged = stored?.condition ?? unknown;
  const condition = failure ? (healthy ? unchanged : unhealthy) : healthy ? trueCondition(REGISTRATION) : unchanged;
  await reportPoolCondition(context, { nodePool, condition, outcomes });
}
