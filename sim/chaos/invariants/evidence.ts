import type { Ledger } from '../../world/ledger.ts';
import type { World } from '../../world.ts';
import type { Causes } from '../causes.ts';
import type { Past } from './past.ts';
import type { Sizes } from './sizes.ts';

/** What every invariant is judged with. */
export interface Evidence {
  readonly world: World;
  readonly causes: Causes;
  readonly ledger: Ledger;
  readonly past: Past;
  readonly sizes: Sizes;
  readonly report: (rule: string, message: string) => void;
}
