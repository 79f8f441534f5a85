import { expect, test } from 'vitest';
import { deployment, pod, statefulSet } from '../../scenarios/support/manifests.ts';
import { BY_HAND, claim, disk, using, volume } from '../../storage-objects.ts';
import { bareCluster, readyNode, ZONE } from './support.ts';

const nodes = [readyNode('n1'), readyNode('n2', { zone: 'b' }), readyNode('n3', { zone: 'c' })];
const web = (replicas = 1) => deployment('web', { replicas, spec: using('data') });
const byHand = (name, options) => volume(name, { storageClassName: 'by-hand', ...options });
const waiting = (options) => [BY_HAND, claim('data', { storageClassName: 'by-hand', ...options }), web()];

test.each([
  ['a zone label', [...disk('data', { labels: { [ZONE]: 'c' } }), web()], 'n3'],
  [
    'a beta label with a list',
    [...disk('data', { labels: { 'failure-domain.beta.kubernetes.io/zone': 'x__b' } }), web()],
    'n2',
  ],
  ['ReadWriteOncePod', [...disk('data', { zone: 'a', accessModes: ['ReadWriteOncePod'] }), web(2)], '- n1'],
  ['a local volume', [byHand('v', { node: 'n2' }), ...waiting()], 'n2'],
  ['a volume that is too small', [byHand('v', { node: 'n2', size: '1Gi' }), ...waiting()], '-'],
  ['a volume of another class', [volume('v', { node: 'n2' }), ...waiting()], '-'],
  ['a volume without the mode', [byHand('v', { node: 'n2' }), ...waiting({ accessModes: ['ReadWriteMany'] })], '-'],
  [
    "a claim's selector",
    [
      byHand('v', { node: 'n1' }),
      byHand('w', { node: 'n3', labels: { a: 'b' } }),
      ...waiting({ selector: { matchLabels: { a: 'b' } } }),
    ],
    'n3',
  ],
  [
    'a volume that is reserved for the claim',
    [
      byHand('v', { node: 'n1' }),
      byHand('w', { node: 'n3', claimRef: { namespace: 'default', name: 'data' } }),
      ...waiting(),
    ],
    'n3',
  ],
  [
    'each volume binds once',
    [
      BY_HAND,
      byHand('v', { node: 'n1' }),
      byHand('w', { node: 'n3' }),
      statefulSet('web', { replicas: 3, storageClass: 'by-hand' }),
    ],
    '- n1 n3',
  ],
])('the scheduler heeds %s', async (_, given, want) => {
  const cluster = bareCluster(...nodes, ...given);
  await cluster.run();
  expect(cluster.places('web')).toBe(want);
});

test.each([
  ['ReadWriteOnce', 'Pending'],
  ['ReadWriteMany', 'Running'],
])('a pod whose %s volume is in use on another node is %s until that is let go', async (mode, phase) => {
  const cluster = bareCluster(...nodes, ...disk('data', { accessModes: [mode] }));
  const { api } = cluster;
  for (const [name, node] of Object.entries({ first: 'n1', second: 'n2' })) {
    api.apply(pod(name, { node, bare: true, spec: using('data') }));
    await cluster.run();
  }
  expect(cluster.pods('second')[0].status.phase).toBe(phase);
  api.delete(cluster.pods('first')[0]);
  await cluster.run();
  expect(cluster.pods('second')[0].status.phase).toBe('Running');
  expect(api.all('VolumeAttachment').map(({ spec }) => spec.nodeName)).toEqual(['n2']);
});
