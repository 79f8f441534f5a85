/** A scenario under faults, for `tenon simulate --faults`. */

import { MINUTE_MS } from '../../core/base/time.ts';
import { type PlayedStep, playScenario, type Scenario } from '../scenario.ts';
import type { Violation } from '../world/referee.ts';
import type { World } from '../world.ts';
import { countByKind, Faults } from './faults.ts';
import { Judge } from './judge.ts';

/** Without a `duration`, faults go on beginning for this long after the last step. */
const AFTER_LAST_STEP_MS = 20 * MINUTE_MS;

export interface Ordeal {
  readonly steps: PlayedStep[];
  /** How often each kind struck. */
  readonly faults: Readonly<Record<string, number>>;
  readonly violations: Violation[];
}

/** `twin` is an equal world. It is played without faults, to learn how many pods cannot run anyway. */
export async function playUnderFaults(world: World, twin: World, scenario: Scenario): Promise<Ordeal> {
  await playScenario(twin, scenario);
  const durationMs = scenario.durationMs ?? (scenario.steps.at(-1)?.atMs ?? 0) + AFTER_LAST_STEP_MS;
  const judge = new Judge(world);
  const faults = new Faults(world, judge.evidence.causes, durationMs);
  const steps = await playScenario(world, { ...scenario, durationMs });
  await faults.awaitEnd();
  await judge.awaitRecovery(twin.history.pods.pending);
  return { steps, faults: countByKind(faults.strikes), violations: judge.violations() };
}
