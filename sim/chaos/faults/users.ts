/** What people do to a cluster at the worst moment. */

import { isDeepStrictEqual } from 'node:util';
import { ANNOTATION, LABEL, TAINT } from '../../../core/apis/kubernetes/names.ts';
import type { KubeObject } from '../../../core/apis/kubernetes/objects.ts';
import { hasTaint } from '../../../core/apis/kubernetes/taints.ts';
import { MINUTE_MS, SECOND_MS } from '../../../core/base/time.ts';
import { instanceIdOf } from '../../cluster/kubelets.ts';
import type { NodeObject } from '../../cluster/objects.ts';
import { fieldAt, fieldOf } from '../../cluster/patches.ts';
import { BRIEF, type Episode, isOurs, LONG, pick, type Stage } from '../stage.ts';

const PATIENCE_MS = 8 * MINUTE_MS;
/** Enough to outlast every episode of `pool-deleted`. */
const MAX_UNDO_TRIES = 4;

/** Acts on the next node to be tainted for removal or to join, moments later. If none comes, it takes any. */
function inMidMove(act: (stage: Stage, node: NodeObject) => void): Episode {
  return (stage) => {
    const { world, random, lasts } = stage;
    const isManaged = (node: NodeObject): boolean => isOurs(world, world.machines.get(instanceIdOf(node) ?? ''));
    const isTainted = (node: NodeObject): boolean => hasTaint(node.spec?.taints ?? [], TAINT.disrupted);
    let isWaiting = true;
    const strike = (chosen: NodeObject | undefined): void => {
      isWaiting = false;
      lasts([0, 7 * SECOND_MS], () => {
        const node = chosen && world.api.latest(chosen);
        if (node) act(stage, node);
      });
    };
    world.api.onChange('Node', ({ before, object }) => {
      const isMoving = before ? isTainted(object) && !isTainted(before) : random() < 0.3;
      if (isWaiting && isMoving && isManaged(object)) strike(object);
    });
    lasts([0, PATIENCE_MS], () => isWaiting && strike(pick(random, world.api.all('Node').filter(isManaged))));
  };
}

function onPool(act: (stage: Stage, pool: KubeObject) => void): Episode {
  return inMidMove((stage, node) => {
    const pool = stage.world.api.get('NodePool', node.metadata.labels?.[LABEL.nodePool] ?? '');
    if (!pool) return;
    act(stage, pool);
    stage.struck(pool.metadata.name);
  });
}

function onClaim(act: (stage: Stage, claim: KubeObject) => void): Episode {
  return inMidMove((stage, node) => {
    const claim = stage.world.api
      .all('NodeClaim')
      .find(({ status }) => fieldOf(status, 'providerID') === node.spec?.providerID);
    if (!claim) return;
    act(stage, claim);
    stage.struck(claim.metadata.name);
  });
}

/** Sets a field of a pool's spec for a while. A value that someone else has put there meanwhile stays. */
function editPool(path: string, value: unknown): Episode {
  return onPool(({ world: { api }, lasts }, pool) => {
    const set = (target: KubeObject, to: unknown): void =>
      void api.merge(target, { spec: path.split('.').reduceRight((inner, key) => ({ [key]: inner }), to) });
    const isEdited = (target: KubeObject): boolean => isDeepStrictEqual(fieldAt(target.spec, path), value);
    const undo = (triesLeft: number): void => {
      const current = api.get('NodePool', pool.metadata.name);
      if (current && isEdited(current)) set(current, fieldAt(pool.spec, path) ?? null);
      // A deleted pool comes back as it was, with the edit.
      const isDeleted = !current || current.metadata.deletionTimestamp !== undefined;
      if (isDeleted && triesLeft > 0) lasts(LONG, () => undo(triesLeft - 1));
    };
    if (isEdited(pool)) return;
    set(pool, value);
    lasts(LONG, () => undo(MAX_UNDO_TRIES));
  });
}

export const USER_FAULTS = {
  'node-deleted': inMidMove(({ world, struck }, node) => {
    world.api.delete(node);
    struck(node.metadata.name);
  }),
  'claim-deleted': onClaim(({ world }, claim) => world.api.delete(claim)),
  'claim-edited': onClaim(({ world }, claim) => {
    const mark = { 'example.com/edited': 'true' };
    world.api.merge(claim, { metadata: { labels: mark, annotations: mark } });
  }),
  'node-protected': inMidMove(({ world, struck, lasts }, node) => {
    const annotate = (value: string | null): void =>
      void world.api.merge(node, { metadata: { annotations: { [ANNOTATION.doNotDisrupt]: value } } });
    annotate('true');
    struck(node.metadata.name);
    lasts(LONG, () => annotate(null));
  }),
  // Its nodes drift, and the edit is taken back before all have been replaced.
  'pool-edited': editPool('template.metadata.labels.edited', 'true'),
  'limit-lowered': editPool('limits.nodes', '1'),
  'budget-lowered': editPool('disruption.budgets', [{ nodes: '0' }]),
  'pool-deleted': onPool(({ world, lasts }, pool) => {
    const { apiVersion, kind, metadata, spec } = pool;
    const { name, annotations } = metadata;
    world.api.delete(pool);
    lasts(BRIEF, () => world.apply({ apiVersion, kind, metadata: { name, annotations }, spec }));
  }),
} satisfies Record<string, Episode>;
