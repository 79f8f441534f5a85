/** Commits new claims under the plan epoch, and wakes `lifecycle` for each at its place under the launch rate. */

import { jsonBytes } from '../base/digest.ts';
import type { ClusterView } from '../decide/provisioning/cluster-view.ts';
import { type Claim, MAX_CLAIMS_PER_COMMIT } from '../model/claim.ts';
import type { ClaimRequest } from '../model/claim-parts.ts';
import type { Epoch, Facts } from '../model/facts.ts';
import type { Context } from '../ports/context.ts';
import { MAX_TRANSACTION_BYTES, type Write } from '../ports/tables.ts';
import type { ClaimUpdate } from './claims.ts';
import { saveClaims, wakeClaim } from './claims.ts';
import { advanceEpoch, bookLaunch } from './epoch.ts';
import { newClaim } from './new-claim.ts';
import { delayUntil } from './timers.ts';

/** The rest is for audit records, and for the claims that a move removes. */
const MAX_NEW_BYTES = MAX_TRANSACTION_BYTES / 2;

export interface Commit {
  /** For the next commit that follows from the same facts. */
  readonly epoch: Epoch;
  readonly created: readonly Claim[];
}

/** What must be written together with the new claims, given their names. */
export type Companions = (names: readonly string[]) => {
  readonly changes?: readonly ClaimUpdate[];
  readonly writes?: readonly Write[];
};

/**
 * One transaction, with as many of the first requests as it holds. Undefined, with nothing written, if anything was
 * planned since `facts.epoch` or a condition failed.
 */
export async function commitClaims(
  context: Context,
  facts: Facts,
  view: ClusterView,
  requests: readonly ClaimRequest[],
  companions: Companions = () => ({}),
): Promise<Commit | undefined> {
  const { settings, clock, random, queues, log } = context;
  let booked = facts.epoch;
  let bytes = 0;
  const creations: ClaimUpdate[] = [];
  for (const request of requests.slice(0, MAX_CLAIMS_PER_COMMIT)) {
    if (bytes > MAX_NEW_BYTES) break;
    const { epoch, slotAt } = bookLaunch(booked, settings, clock.now(), request.urgent ?? false);
    booked = epoch;
    const creation = newClaim(request, { facts, view, random, slotAt });
    bytes += jsonBytes(creation);
    creations.push(creation);
  }
  const names = creations.map(({ claim }) => claim.name);
  const { changes = [], writes = [] } = companions(names);
  const { next, write } = advanceEpoch(booked);
  // Two equal names would be two writes to one item. Like a name that is taken, they just lose this commit.
  if (new Set(names).size < names.length) return undefined;
  const saved = await saveClaims(context, [...creations, ...changes], [write, ...writes]);
  if (!saved) return undefined;

  const created = saved.slice(0, creations.length);
  for (const { name, nodePool, spec } of created) {
    log.info('created nodeclaim', { NodeClaim: name, NodePool: nodePool, requests: spec.requests });
  }
  const wakes = created.flatMap(({ name, dueAt = 0 }) => {
    const delayMs = delayUntil(dueAt, clock.now());
    return delayMs === undefined ? [] : [wakeClaim(name, delayMs)];
  });
  await queues.send(wakes);
  return { epoch: next, created };
}

/** Commits in chunks, in order, and stops at the first conflict. Gives the claims that were created. */
export async function commitInChunks(
  context: Context,
  facts: Facts,
  view: ClusterView,
  requests: readonly ClaimRequest[],
): Promise<Claim[]> {
  const created: Claim[] = [];
  let { epoch } = facts;
  while (created.length < requests.length) {
    const commit = await commitClaims(context, { ...facts, epoch }, view, requests.slice(created.length));
    if (!commit) break;
    created.push(...commit.created);
    epoch = commit.epoch;
  }
  return created;
}
