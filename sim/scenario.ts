/** Timed steps to play on a world. */

import type { KubeObject } from '../core/apis/kubernetes/objects.ts';
import { MINUTE_MS } from '../core/base/time.ts';
import { isAlive } from './cloud/machines.ts';
import { keyOf } from './cluster/objects.ts';
import { seededRandom } from './random.ts';
import { SETTLE_LIMIT_MS } from './world/controls.ts';
import type { World } from './world.ts';

export interface Target {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

export type Step = { readonly atMs: number } & (
  | { readonly action: 'scale'; readonly target: Target; readonly replicas: number }
  | { readonly action: 'delete'; readonly target: Target }
  | { readonly action: 'apply'; readonly source: string; readonly objects: readonly KubeObject[] }
  | { readonly action: 'interrupt'; readonly count: number }
);

export interface Scenario {
  readonly start?: number;
  /** Without it, the run ends when the cluster has settled after the last step. */
  readonly durationMs?: number;
  /** In order of time. */
  readonly steps: readonly Step[];
}

export interface PlayedStep {
  readonly at: number;
  readonly action: Step['action'];
  readonly description: string;
}

/** Gives what was done, and when. */
export async function playScenario(world: World, { steps, durationMs }: Scenario): Promise<PlayedStep[]> {
  const { clock } = world;
  const start = clock.now();
  const interrupt = interrupter(world);
  const played: PlayedStep[] = [];
  for (const step of steps) {
    await world.runFor(start + step.atMs - clock.now());
    const description = step.action === 'interrupt' ? interrupt(step.count) : change(world, step);
    played.push({ at: clock.now(), action: step.action, description });
  }
  await (durationMs === undefined ? settleAndJudge(world) : world.runFor(start + durationMs - clock.now()));
  return played;
}

/** A pod that waits changes nothing, so a cluster can look settled before the pod's deadline has come. */
async function settleAndJudge(world: World): Promise<void> {
  const end = world.clock.now() + SETTLE_LIMIT_MS;
  while (await world.settle()) {
    const { lastChangeAt } = world.history;
    while (world.clock.now() < end && world.liveness.isUndecided()) await world.runFor(MINUTE_MS);
    if (world.history.lastChangeAt === lastChangeAt || world.clock.now() >= end) return;
  }
}

function change(world: World, step: Exclude<Step, { action: 'interrupt' }>): string {
  if (step.action === 'apply') {
    world.apply(step.objects);
    return step.source;
  }
  const title = `${step.target.kind} ${keyOf(step.target)}`;
  const object = world.find(step.target.kind, keyOf(step.target));
  if (!object) return `${title}, which has gone already`;
  if (step.action === 'scale') world.api.merge(object, { spec: { replicas: step.replicas } });
  else world.api.delete(object);
  return step.action === 'scale' ? `${title} to ${step.replicas}` : title;
}

/** The seed picks among the spot instances that have had no warning yet. */
function interrupter(world: World): (count: number) => string {
  const random = seededRandom(world.seed, 'interruptions');
  const warned = new Set<string>();
  return (count) => {
    const chosen = world.machines
      .all()
      .filter((machine) => isAlive(machine) && machine.spot && !warned.has(machine.id))
      .map(({ id }) => ({ id, lot: random() }))
      .sort((a, b) => a.lot - b.lot)
      .slice(0, count);
    for (const { id } of chosen) {
      warned.add(id);
      world.interrupt(id);
    }
    if (chosen.length === 0) return 'no spot instance is running';
    return `EC2 will take back ${chosen.length} spot instance${chosen.length === 1 ? '' : 's'} in 2 minutes`;
  };
}
