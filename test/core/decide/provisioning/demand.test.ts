import { expect, test } from 'vitest';
import { viewCluster } from '../../../../core/decide/provisioning/cluster-view.ts';
import { podsNeedingRoom, podsToPlace } from '../../../../core/decide/provisioning/demand.ts';
import { readDisruptionFacts } from '../../../../core/store/facts.ts';
import { createWorld } from '../../../../sim/world.ts';
import { fullNodes } from '../../../scenarios/disruption/support.ts';
import { nodeClass, nodePool } from '../../../scenarios/support/manifests.ts';

test("demand has each source's pods in the snapshot's order, and nothing is launched for an orphan", async () => {
  const objects = [nodePool(), nodeClass(), fullNodes(2)];
  const world = await createWorld({ objects, settings: { pauseDisruption: true } });
  await world.runFor('3m');
  const stored = await readDisruptionFacts(world.context);
  const [leaving, staying] = stored?.snapshot.cluster.pods.filter(({ owner }) => owner?.kind !== 'DaemonSet') ?? [];
  if (!stored || !leaving || !staying) throw new Error('the cluster has no pods');

  const pending = { ...staying, name: 'pending', nodeName: undefined, unschedulable: true };
  const orphan = { ...staying, name: 'orphan', nodeName: 'deleted-node' };
  const deletion = { reason: 'Expired', message: '', at: stored.now };
  const facts = {
    ...stored,
    claims: stored.claims.map((claim) => (claim.nodeName === leaving.nodeName ? { ...claim, deletion } : claim)),
    snapshot: {
      ...stored.snapshot,
      cluster: { ...stored.snapshot.cluster, pods: [orphan, leaving, staying, pending] },
    },
  };
  const view = viewCluster(facts);
  expect(podsToPlace(facts, view)).toEqual([leaving, pending]);
  expect(podsNeedingRoom(facts, view)).toEqual([leaving, pending, orphan]);
});
