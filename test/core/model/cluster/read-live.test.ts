import { expect, test } from 'vitest';
import { clusterFrom } from '../../../../core/model/cluster/from-objects.ts';
import { readCluster } from '../../../../core/providers/kube/read-cluster.ts';
import { VirtualClock } from '../../../../sim/clock.ts';
import { ApiServer } from '../../../../sim/cluster/api-server.ts';
import { FakeKube } from '../../../../sim/cluster/kube.ts';
import { oneOfEach, pod } from './objects.ts';

function kubeWith(objects) {
  const kube = new FakeKube(new ApiServer(new VirtualClock(), objects));
  kube.pageSize = 2;
  return kube;
}
const pods = () => ['a', 'b', 'c', 'd', 'e'].map((name) => pod(name));

test('reads every page of every kind, and only lists', async () => {
  const objects = [...oneOfEach(), ...pods()];
  const kube = kubeWith(objects);
  const verbs = new Set();
  kube.admit = ({ verb }) => verbs.add(verb);
  const stored = [...new Set(objects.map(({ kind }) => kind))].flatMap((kind) => kube.api.all(kind));
  expect(await readCluster(kube)).toEqual(clusterFrom(stored));
  expect([...verbs]).toEqual(['list']);
});

test('flags a kind that is not installed', async () => {
  const kube = kubeWith([]);
  kube.missingKinds.add('NodeOverlay');
  expect((await readCluster(kube)).missingKinds).toEqual(['NodeOverlay']);
});

test('starts again when a continue token expires, and drops what has gone meanwhile', async () => {
  const kube = kubeWith(pods());
  const list = kube.list.bind(kube);
  kube.list = async (selection, token) => {
    const first = kube.api.get('Pod', 'default/a');
    if (!token || !first) return list(selection, token);
    kube.api.delete(first);
    return 'expired';
  };
  expect((await readCluster(kube)).pods.map(({ name }) => name)).toEqual(['b', 'c', 'd', 'e']);
});

test('gives up on a list that always expires', async () => {
  const kube = kubeWith(pods());
  const list = kube.list.bind(kube);
  kube.list = async (selection, token) => (token ? 'expired' : list(selection));
  await expect(readCluster(kube)).rejects.toThrow('Pod objects expired 3 times');
});
