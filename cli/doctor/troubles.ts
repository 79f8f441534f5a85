/** The check that reports lasting faults which the functions have recorded. */

import type { Context } from '../../core/ports/context.ts';
import { readState } from '../deployment/state.ts';
import type { Check } from './check.ts';

export function troubleCheck(context: Context): Check {
  return {
    name: 'Troubles',
    run: async () =>
      (await readState(context)).troubles.map(({ nodePool, message, fix }) => ({
        problem: nodePool ? `NodePool ${nodePool}: ${message}` : message,
        fix,
      })),
  };
}
