import { expect, test } from 'vitest';
import { oneOfEach } from '../../model/cluster/objects.ts';
import { LIFETIME, Rig } from './rig.ts';

test('a relay that is handed the snapshot of an earlier release lists every kind again', async () => {
  const rig = await new Rig(oneOfEach()).settled();
  const get = rig.bucket.get.bind(rig.bucket);
  rig.bucket.get = async (key) => (await get(key))?.replace(/"fields":\d+,/, '');
  await rig.wakesWithin(LIFETIME);
  const listed = rig.requests.filter(({ verb }) => verb === 'list').map(({ kind }) => kind);
  expect(listed).toEqual(expect.arrayContaining(['Pod', 'PersistentVolume', 'PodDisruptionBudget']));
});
