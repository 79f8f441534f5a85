import { expect, test } from 'vitest';
import { findNode } from '../../../../core/providers/kube/reads.ts';
import { VirtualClock } from '../../../../sim/clock.ts';
import { ApiServer } from '../../../../sim/cluster/api-server.ts';
import { FakeKube } from '../../../../sim/cluster/kube.ts';
import { node } from '../../model/cluster/objects.ts';

const unreadable = { ...node('a'), status: { capacity: { 'example.com/widgets': '1e999' } } };
const kube = new FakeKube(new ApiServer(new VirtualClock(), [unreadable, node('b')]));

test('a Node that cannot be read hides no other', async () => {
  expect((await findNode(kube, 'i-b')).name).toBe('b');
  expect(await findNode(kube, 'i-c')).toBeUndefined();
});

test('a Node that cannot be read is never taken to be absent', async () => {
  await expect(findNode(kube, 'i-a')).rejects.toThrow('"1e999" is not a Kubernetes quantity');
});
