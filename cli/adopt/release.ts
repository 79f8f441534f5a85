/** `tenon release`: stops tenon from acting, and leaves its nodes as Karpenter needs to find them. */

import { countOf } from '../../core/base/count.ts';
import { SECOND_MS } from '../../core/base/time.ts';
import { finishHandBack, QUIET_MS } from '../../core/controllers/ownership/hand-back.ts';
import { collectable, forgetKarpenterHashes, takeInventory } from '../../core/controllers/ownership/karpenter.ts';
import { changeMode } from '../../core/controllers/ownership/ownership.ts';
import type { Claim } from '../../core/model/claim.ts';
import { hasYielded } from '../../core/model/ownership.ts';
import type { Context } from '../../core/ports/context.ts';
import { readClaims } from '../../core/store/claims.ts';
import { readOwnership } from '../../core/store/ownership.ts';
import type { Diagnostic } from '../errors.ts';
import { alignColumns } from '../terminal.ts';
import { failure, type Item, type Result } from './result.ts';

interface ReleaseOptions {
  readonly dryRun?: boolean;
  readonly onWait?: (seconds: number) => void;
}

/** The sweep function may be handing nodes back at the same time, so some writes lose a race and are tried again. */
const MAX_TRIES = 3;
const AGAIN = 'run `tenon release` again, and do not start Karpenter before it succeeds.';

export async function releaseCluster(context: Context, { dryRun, onWait }: ReleaseOptions = {}): Promise<Result> {
  const { tables, clock, kube } = context;
  const [before, claims] = await Promise.all([readOwnership(tables), readClaims(tables)]);
  if (!before) {
    return { lines: [], diagnostics: [failure('tenon has never seen the cluster', 'run `tenon doctor` to see why.')] };
  }
  const items = claims.map(itemOf);
  const rows = items.map(({ name, node = '', instanceType = '', note }) => [`  ${name}`, node, instanceType, note]);
  const table = rows.length > 0 ? [...alignColumns(rows), ''] : [];
  const count = countOf(claims.length, 'claim');
  if (dryRun) return { items, lines: [...table, `${count} to release. Nothing was changed.`], diagnostics: [] };

  // A deployment that has only yielded to Karpenter would take over again. In shadow mode, claims are left from an
  // interrupted adoption.
  const mustStop = before.mode === 'active' || hasYielded(before) || (claims.length > 0 && !before.handingBack);
  if (mustStop && !(await changeMode(context, before, { mode: 'shadow', cause: 'tenon release was run.' }))) {
    return { lines: [], diagnostics: [failure('someone else changed the mode meanwhile', AGAIN)] };
  }
  const ownership = await readOwnership(tables);
  if (ownership?.handingBack) await forgetKarpenterHashes(kube);
  const quietAt = ownership?.handingBack ? ownership.since + QUIET_MS : 0;
  if (clock.now() < quietAt) onWait?.(Math.ceil((quietAt - clock.now()) / SECOND_MS));
  // A timer may fire a moment early.
  while (clock.now() < quietAt) await clock.sleep(quietAt - clock.now());

  let undone = await finishHandBack(context);
  for (let tries = 1; undone.length > 0 && tries < MAX_TRIES; tries++) undone = await finishHandBack(context);
  const diagnostics = undone.length > 0 ? undone.map((what) => failure(what, AGAIN)) : await nodesAtRisk(context);
  const last =
    diagnostics.length > 0 ? 'It is not safe to start Karpenter yet.' : `Released ${count}. Start Karpenter now.`;
  return { items, lines: [...table, `tenon is in shadow mode. ${last}`], diagnostics };
}

/** Looks at the cluster and EC2 as Karpenter's garbage collector will. */
async function nodesAtRisk(context: Context): Promise<Diagnostic[]> {
  const inventory = await takeInventory(context);
  return collectable(inventory, context.settings.clusterName).flatMap(({ id }) => {
    const node = inventory.nodes.get(id);
    const summary = `Karpenter would terminate ${id} without a drain, as Node ${node?.name} has no NodeClaim`;
    return node ? [failure(summary, 'drain the node, or run `tenon adopt`, wait a minute, and release again.')] : [];
  });
}

function itemOf(claim: Claim): Item {
  const { name, nodeName: node, instance } = claim;
  return { action: 'release', name, node, instanceType: instance?.instanceType, note: noteOn(claim) };
}

function noteOn({ instance, deletion, move, drift, initializedAt }: Claim): string {
  if (!instance) return 'it has no instance yet, and is dropped unless one turns up';
  if (deletion) return 'it is being deleted; Karpenter finishes the drain';
  if (move) return `its removal (${move.reason}) is called off`;
  if (drift) return 'it has drifted already, and Karpenter will replace it';
  return initializedAt === undefined ? 'it is starting; Karpenter sees it through' : '';
}
