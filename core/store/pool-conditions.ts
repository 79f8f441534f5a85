/** NodePool conditions that controllers report as they go. The sweep copies them to each pool's status. */

import * as z from 'zod';
import { trueCondition } from '../apis/kubernetes/conditions.ts';
import type { Condition } from '../apis/kubernetes/objects.ts';
import { DAY_MS } from '../base/time.ts';
import type { Cause } from '../model/claim.ts';
import type { Context } from '../ports/context.ts';
import type { Key } from '../ports/tables.ts';
import { expiry, ItemKind, type Reader } from './items.ts';
import { condition, flag, object, text } from './schemas.ts';

const PARTITION = 'POOL';
const KEPT_MS = 90 * DAY_MS;
const REGISTRATION = 'NodeRegistrationHealthy';
/** As in Karpenter, a pool is unhealthy when two of its last four nodes failed to register. */
const OUTCOMES_KEPT = 4;
const FAILURES_TOLERATED = 1;

interface PoolCondition {
  readonly nodePool: string;
  readonly condition: Condition;
  /** The latest registrations, true for each that succeeded. */
  readonly outcomes?: readonly boolean[];
}

const POOL_CONDITION = new ItemKind({
  name: 'pool condition',
  format: 1,
  schema: object<PoolCondition>({ nodePool: text, condition, outcomes: z.array(flag).optional() }),
});

const keyOf = (nodePool: string, type: string): Key => ({ pk: PARTITION, sk: `${nodePool}#${type}` });

export function readPoolConditions(reader: Reader): Promise<PoolCondition[]> {
  return POOL_CONDITION.listOrSkip(reader, PARTITION);
}

export async function reportPoolCondition({ tables, clock }: Context, report: PoolCondition): Promise<void> {
  const fields = { ...report, expiresAt: expiry(clock.now() + KEPT_MS) };
  await tables.write([POOL_CONDITION.put(keyOf(report.nodePool, report.condition.type), fields)]);
}

/** Two reports at once may lose one outcome, which only delays the condition. */
export async function reportRegistration(context: Context, nodePool: string, failure?: Cause): Promise<void> {
  const stored = await POOL_CONDITION.getOrSkip(context, keyOf(nodePool, REGISTRATION));
  if (!failure && stored?.outcomes?.every(Boolean)) return;
  const outcomes = [...(stored?.outcomes ?? []), !failure].slice(-OUTCOMES_KEPT);
  const healthy = outcomes.filter((succeeded) => !succeeded).length <= FAILURES_TOLERATED;
  const unknown: Condition = { type: REGISTRATION, status: 'Unknown', ...failure };
  const unhealthy: Condition = { type: REGISTRATION, status: 'False', ...failure };
  const unchanged = stored?.condition ?? unknown;
  const condition = failure ? (healthy ? unchanged : unhealthy) : healthy ? trueCondition(REGISTRATION) : unchanged;
  await reportPoolCondition(context, { nodePool, condition, outcomes });
}
