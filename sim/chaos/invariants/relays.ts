/** Two relays may overlap for a moment, but one that has been replaced does not go on writing snapshots. */

import type { Court } from './court.ts';
import { STALE_MS } from './past.ts';

export function watchRelays({ world: { gate, clock }, report }: Court): void {
  const firstWrites: { readonly invocation: number; readonly at: number }[] = [];
  gate.intercept(({ functionName, invocation, operation }) => {
    if (functionName !== 'relay' || operation !== 'bucket.put') return;
    const position = firstWrites.findLastIndex((first) => first.invocation === invocation);
    const successor = position < 0 ? undefined : firstWrites[position + 1];
    if (position < 0) firstWrites.push({ invocation, at: clock.now() });
    if (successor && clock.now() - successor.at > STALE_MS) {
      report('two-relays', `relay ${invocation} still writes, long after relay ${successor.invocation} began to`);
    }
  });
}
