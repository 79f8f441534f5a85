/** Draws a run's faults from its seed. Each run has only some kinds, so that the rest do not drown their effects. */

import { groupBy } from '../../core/base/collections.ts';
import { DAY_MS } from '../../core/base/time.ts';
import { between, type Range, seededRandom } from '../random.ts';
import type { World } from '../world.ts';
import type { Causes } from './causes.ts';
import { CALL_FAULTS } from './faults/calls.ts';
import { EC2_FAULTS } from './faults/ec2.ts';
import { KARPENTER_FAULTS } from './faults/karpenter.ts';
import { KUBERNETES_FAULTS } from './faults/kubernetes.ts';
import { LASTING_FAULTS } from './faults/lasting.ts';
import { MESSAGE_FAULTS } from './faults/messages.ts';
import { restoreTable } from './faults/restore.ts';
import { USER_FAULTS } from './faults/users.ts';
import type { Episode } from './stage.ts';

/** These begin at most once in a run, and in few runs, as one of them changes all that follows. */
const RARE: Readonly<Record<string, Episode>> = { ...LASTING_FAULTS, ...KARPENTER_FAULTS };
const RARE_SHARE = 0.07;

const EPISODES: Readonly<Record<string, Episode>> = {
  ...CALL_FAULTS,
  ...MESSAGE_FAULTS,
  ...EC2_FAULTS,
  ...KUBERNETES_FAULTS,
  ...USER_FAULTS,
  'table-restored': restoreTable,
  ...RARE,
};
export const FAULT_KINDS = Object.keys(EPISODES);

const EPISODES_OF_A_KIND: Range = [1, 3];

export interface Strike {
  readonly at: number;
  readonly kind: string;
  readonly what: string;
}

export function countByKind(strikes: readonly Strike[]): Record<string, number> {
  return Object.fromEntries([...groupBy(strikes, ({ kind }) => kind)].map(([kind, { length }]) => [kind, length]));
}

export class Faults {
  readonly strikes: Strike[] = [];
  readonly #world: World;
  #unfinished = 0;

  /** Episodes begin within `periodMs` from now, and may last beyond it. */
  constructor(world: World, causes: Causes, periodMs: number, only?: readonly string[]) {
    this.#world = world;
    const share = 0.08 + 0.3 * seededRandom(world.seed, 'faults')();
    for (const [kind, episode] of Object.entries(EPISODES)) {
      const random = seededRandom(world.seed, kind);
      const isRare = kind in RARE;
      const isDrawn = random() < (isRare ? RARE_SHARE : share);
      if (only ? !only.includes(kind) : !isDrawn) continue;
      const struck = (what: string): void => void this.strikes.push({ at: world.clock.now(), kind, what });
      const lasts = (range: Range, undo: () => void): void => this.#after(between(random, range), undo);
      if (kind in LASTING_FAULTS) causes.hasLastingFault = true;
      for (let count = isRare ? 1 : between(random, EPISODES_OF_A_KIND); count > 0; count--) {
        lasts([0, periodMs], () => episode({ world, random, causes, struck, lasts }));
      }
    }
  }

  /** A lasting fault has begun by then, and goes on. */
  async awaitEnd(): Promise<void> {
    await this.#world.clock.runUntil(() => this.#unfinished === 0, DAY_MS);
  }

  #after(ms: number, action: () => void): void {
    this.#unfinished++;
    this.#world.clock.after(ms, () => {
      action();
      this.#unfinished--;
    });
  }
}
