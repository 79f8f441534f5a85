import { expect, test } from 'vitest';
import { deployment, node, nodePool, pdb, pod } from '../support/manifests.ts';
import { startWorld } from '../support/world.ts';

test.each(['Node', 'NodeClaim'])(
  'a spread pod runs while a PDB holds its siblings on each deleted %s',
  async (kind) => {
    const labelSelector = { matchLabels: { app: 'web' } };
    const spread = {
      maxSkew: 1,
      topologyKey: 'topology.kubernetes.io/zone',
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector,
    };
    const options = { labels: { app: 'web' }, spec: { topologySpreadConstraints: [spread] } };
    const zones = ['a', 'b', 'c'];
    const world = await startWorld([
      nodePool({ disruption: { consolidateAfter: 'Never' } }),
      zones.map((zone) => node(zone, { zone: `us-east-1${zone}` })),
      ['a', 'a', 'b', 'b', 'c'].map((zone, index) => pod(`old-${index}`, { ...options, node: zone })),
      pdb('web', { minAvailable: '100%' }),
    ]);
    await world.runFor('2m');
    for (const { metadata } of world.api.all(kind)) world.delete(kind, metadata.name);
    await world.runFor('1m');
    world.apply(deployment('web', options));
    await world.runFor('15m');
    expect(world.history.pods).toEqual({ running: 6, pending: 0 });
  },
);
