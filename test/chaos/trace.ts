import { SECOND_MS } from '../../core/base/time.ts';
import type { Strike } from '../../sim/chaos/faults.ts';
import type { Court } from '../../sim/chaos/invariants/evidence.ts';

export interface TraceLine {
  readonly at: number;
  readonly text: string;
}

/** Faults, audit records and what became of instances and pods, in order of time. */
export function traceOf({ world: { history }, ledger }: Court, strikes: readonly Strike[]): TraceLine[] {
  return [
    ...strikes.map(({ at, kind, what }) => ({ at, text: `fault  ${kind}: ${what}` })),
    ...ledger.entries.map(({ writtenAt: at, event, claimName, nodeName, instanceId, reason, message }) => ({
      at,
      text: `audit  ${[event, claimName, instanceId, nodeName].filter(Boolean).join(' ')} (${reason}) ${message}`,
    })),
    ...history.launches.map(({ at, id, claimName }) => ({ at, text: `world  ${id} is launched for ${claimName}` })),
    ...history.terminations.map(({ at, id, endedBy }) => ({ at, text: `world  ${id} is terminated by ${endedBy}` })),
    ...history.evictions.map(({ at, pod, how, nodeName }) => ({
      at,
      text: `world  ${pod} is ${how} from ${nodeName}`,
    })),
  ].sort((a, b) => a.at - b.at);
}

export function formatTrace(lines: readonly TraceLine[], start: number): string[] {
  return lines.map(({ at, text }) => `${((at - start) / SECOND_MS).toFixed(1).padStart(8)}s  ${text}`);
}
