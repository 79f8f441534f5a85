import { countByKind, type Strike } from '../../sim/chaos/faults.ts';
import type { Judge } from '../../sim/chaos/judge.ts';
import { DEFAULT_START } from '../../sim/clock.ts';
import { formatTrace, traceOf } from './trace.ts';

export interface Outcome {
  readonly simulatedMs: number;
  /** How often each kind struck. */
  readonly faults: Readonly<Record<string, number>>;
  readonly launches: number;
  readonly violations: readonly { readonly rule: string; readonly message: string }[];
  /** Up to the first violation. */
  readonly trace: readonly string[];
}

export function outcomeOf(judge: Judge, strikes: readonly Strike[]): Outcome {
  const { clock, history } = judge.evidence.world;
  const violations = judge.violations();
  const until = violations[0]?.at ?? clock.now();
  const lines = traceOf(judge.evidence, strikes).filter(({ at }) => at <= until);
  return {
    simulatedMs: clock.now() - DEFAULT_START,
    faults: countByKind(strikes),
    launches: history.launches.length,
    violations,
    trace: formatTrace(lines, DEFAULT_START),
  };
}
