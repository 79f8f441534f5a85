import { TAG } from '../../core/apis/kubernetes/names.ts';
import type { Random } from '../../core/base/random-text.ts';
import { MINUTE_MS, SECOND_MS } from '../../core/base/time.ts';
import type { Machine } from '../cloud/machines.ts';
import { between, type Range } from '../random.ts';
import type { World } from '../world.ts';
import type { Causes } from './causes.ts';

export const BRIEF: Range = [10 * SECOND_MS, 3 * MINUTE_MS];
export const LONG: Range = [2 * MINUTE_MS, 15 * MINUTE_MS];

/** What one episode of a fault has to work with. */
export interface Stage {
  readonly world: World;
  readonly random: Random;
  readonly causes: Causes;
  /** Counts a fault that really struck something. */
  readonly struck: (what: string) => void;
  /** Ends the episode after a time in the range. Faults have stopped once every episode has ended. */
  readonly lasts: (range: Range, undo: () => void) => void;
}

export type Episode = (stage: Stage) => void;

export function pick<T>(random: Random, choices: readonly T[]): T | undefined {
  return choices[between(random, [0, choices.length - 1])];
}

/** A share from 2% to 50%, more often small. */
export function drawRate(random: Random): number {
  return 0.02 * 25 ** random();
}

export function anyZone({ world, random }: Stage): string | undefined {
  return pick(random, world.account.subnets)?.zone;
}

export function isOurs({ settings }: World, machine: Machine | undefined): boolean {
  return machine?.tags[TAG.deployment] === settings.deploymentId;
}

export function ourMachines(world: World): Machine[] {
  return world.machines.alive().filter((machine) => isOurs(world, machine));
}
