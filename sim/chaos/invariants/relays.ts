import type { Evidence } from './evidence.ts';
import { STALE_MS } from './past.ts';

export function watchRelays(evidence: Evidence): void {
  watchOverlap(evidence);
  watchBlindness(evidence);
}

/** Nothing is planned or chosen for removal while no relay has been looking at the cluster. */
function watchBlindness({ world: { gate, clock }, ledger, report }: Evidence): void {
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

/** A relay that has stalled may write once more after its successor has begun, but two never go on side by side. */
function watchOverlap({ world: { gate, clock }, report }: Evidence): void {
  const spans = new Map<number, { readonly first: number; readonly last: number }>();
  gate.intercept(({ functionName, invocation, operation }) => {
    if (functionName !== 'relay' || operation !== 'bucket.put') return;
    const first = spans.get(invocation)?.first ?? clock.now();
    spans.set(invocation, { first, last: clock.now() });
    for (const [other, span] of spans) {
      if (other === invocation || span.last - Math.max(first, span.first) <= STALE_MS) continue;
      report('two-relays', `relays ${invocation} and ${other} have both been writing snapshots for over 5m`);
    }
  });
}
