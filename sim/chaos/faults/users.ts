/** What people do to a cluster at the worst moment. */

import { MINUTE_MS, SECOND_MS } from '../../../core/kubernetes/duration.ts';
import { ANNOTATION, LABEL, TAINT } from '../../../core/kubernetes/names.ts';
import type { KubeObject } from '../../../core/kubernetes/objects.ts';
import { hasTaint } from '../../../core/kubernetes/taints.ts';
import { instanceIdOf } from '../../cluster/kubelets.ts';
import type { NodeObject } from '../../cluster/objects.ts';
import { fieldOf } from '../../cluster/patches.ts';
import { between } from '../../random.ts';
import { BRIEF, type Episode, isOurs, LONG, pick, type Stage } from '../stage.ts';

const PATIENCE_MS = 8 * MINUTE_MS;

/** Acts on the next node to be tainted for removal or to join, moments later. If none comes, it takes any. */
function inMidMove(act: (stage: Stage, node: NodeObject) => void): Episode {
  return (stage) => {
    const { world, random, lasts } = stage;
    const isManaged = (node: NodeObject): boolean => isOurs(world, world.machines.get(instanceIdOf(node) ?? ''));
    const isTainted = (node: NodeObject): boolean => hasTaint(node.spec?.taints ?? [], TAINT.disrupted);
    let isWaiting = true;
    const strike = (chosen: NodeObject | undefined): void => {
      isWaiting = false;
      const delayMs = between(random, [0, 7 * SECOND_MS]);
      lasts([delayMs, delayMs], () => {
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

export const USER_FAULTS = {
  'node-deleted': inMidMove(({ world, struck }, node) => {
    world.api.delete(node);
    struck(node.metadata.name);
  }),
  'claim-deleted': inMidMove(({ world, struck }, node) => {
    const claim = world.api
      .all('NodeClaim')
      .find(({ status }) => fieldOf(status, 'providerID') === node.spec?.providerID);
    if (!claim) return;
    world.api.delete(claim);
    struck(claim.metadata.name);
  }),
  'node-protected': inMidMove(({ world, struck, lasts }, node) => {
    const annotate = (value: string | null): void =>
      void world.api.merge(node, { metadata: { annotations: { [ANNOTATION.doNotDisrupt]: value } } });
    annotate('true');
    struck(node.metadata.name);
    lasts(LONG, () => annotate(null));
  }),
  // Its nodes drift, and the edit is taken back before all have been replaced.
  'pool-edited': onPool(({ world, lasts }, pool) => {
    const label = (value: string | null): void =>
      void world.api.merge(pool, { spec: { template: { metadata: { labels: { 'example.com/edited': value } } } } });
    label('true');
    lasts(LONG, () => label(null));
  }),
  'pool-deleted': onPool(({ world, lasts }, pool) => {
    const { apiVersion, kind, metadata, spec } = pool;
    const { name, annotations } = metadata;
    world.api.delete(pool);
    lasts(BRIEF, () => world.apply({ apiVersion, kind, metadata: { name, annotations }, spec }));
  }),
} satisfies Record<string, Episode>;
