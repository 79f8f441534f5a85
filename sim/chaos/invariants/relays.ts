import type { Court } from './court.ts';
import { STALE_MS } from './past.ts';

export function watchRelays(court: Court): void {
  watchOverlap(court);
  watchBlindness(court);
}

/** Nothing is planned or chosen for removal while no relay has been looking at the cluster. */
function watchBlindness({ world: { gate, clock }, ledger, report }: Court): void {
  let lastSeenAt = clock.now();
  gate.intercept(({ functionName }) => {
    if (functionName === 'relay') lastSeenAt = clock.now();
    return undefined;
  });
  ledger.onEntry(({ event, claimName, writtenAt }) => {
    if ((event !== 'Created' && event !== 'MoveStarted') || writtenAt - lastSeenAt <= STALE_MS) return;
    report('blind', `${event} for ${claimName} comes long after the last relay stopped`);
  });
}

/** Two relays may overlap for a moment, but one that has been replaced does not go on writing snapshots. */
function watchOverlap({ world: { gate, clock }, report }: Court): void {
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
