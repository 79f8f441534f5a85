/** How often each slow read of the account is repeated for an EC2NodeClass. */

import { DAY_MS, MINUTE_MS, SECOND_MS } from '../../base/time.ts';
import type { ReadTimes, SlowRead } from '../../store/classes.ts';

/** How long each answer stands. An edit of the class, or a fault, has it read again at once. */
const READ_EVERY_MS: Readonly<Record<SlowRead, number>> = {
  access: 5 * MINUTE_MS,
  securityGroups: 5 * MINUTE_MS,
  placementGroup: 5 * MINUTE_MS,
  imageTerms: 5 * MINUTE_MS,
  profile: 15 * MINUTE_MS,
  aliasImages: 30 * MINUTE_MS,
  dryRun: 30 * MINUTE_MS,
  alias: DAY_MS,
};
/** The minute tick is not punctual, and a read that it just misses would wait another minute. */
const TICK_SLACK_MS = 20 * SECOND_MS;

export function isDue(readAt: ReadTimes, read: SlowRead, now: number): boolean {
  const last = readAt[read];
  return last === undefined || now - last >= READ_EVERY_MS[read] - TICK_SLACK_MS;
}
