import { expect, test } from 'vitest';
import { troubleCheck } from '../../../cli/doctor/troubles.ts';
import { readMemory } from '../../../core/store/memory.ts';
import { daemonSet, deployment, job, nodePool, pdb, statefulSet, storageClass } from '../support/manifests.ts';
import { startWorld } from '../support/world.ts';

async function roll(name, world, each) {
  await world.runFor('4m');
  const old = world.machines.alive().map(({ id }) => id);
  world.patch('NodePool', 'default', { spec: { template: { metadata: { labels: { version: '2' } } } } });
  const seen = new Set();
  const left = () => world.machines.alive().filter(({ id }) => old.includes(id));
  let minute = 0;
  for (; minute < 45 && left().length > 0; minute++) {
    each(minute);
    await world.runFor('1m');
    for (const it of (await readMemory(world.context.tables, world.context.clock.now())).failedLaunches) seen.add(`${it.tries} ${it.message}`);
    for (const it of await troubleCheck(world.context).run()) seen.add(it.problem);
  }
  console.log(name, old.length, minute, world.history.launches.length, JSON.stringify(world.history.pods), [...seen]);
  expect(left()).toEqual([]);
  expect([...seen]).toEqual([]);
}
const spread = (app) => ({ topologySpreadConstraints: [{ maxSkew: 1, topologyKey: 'topology.kubernetes.io/zone', whenUnsatisfiable: 'DoNotSchedule', labelSelector: { matchLabels: { app } } }] });

test('K: a rollout ends amid scaling, short jobs and spot interruptions', async () => {
  const world = await startWorld([
    nodePool({ capacityTypes: ['spot', 'on-demand'], types: ['m5.large', 'm5a.large', 'm5.xlarge'], template: { terminationGracePeriod: '1h' }, disruption: { budgets: [{ nodes: '50%' }] } }),
    daemonSet('agent'), storageClass('gp3'),
    deployment('web', { replicas: 9, cpu: '800m', spec: spread('web') }), pdb('web', { maxUnavailable: 1 }),
    statefulSet('db', { replicas: 3, cpu: '600m', storageClass: 'gp3' }), pdb('db', { maxUnavailable: 1 }),
  ]);
  await roll('K', world, (minute) => {
    world.scale('web', 9 + ((minute * 3) % 7));
    world.apply(job(`short-${minute}`, { pods: 3, cpu: '900m', runs: '8s' }));
    const last = world.machines.alive().filter(({ spot }) => spot).at(-1);
    if (minute % 4 === 1 && last) world.interrupt(last.id);
  });
}, 250_000);

test('L: a rollout ends though the service always has one replica that can run nowhere', async () => {
  const anti = { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'web' } } }] } } };
  const world = await startWorld([nodePool(), deployment('web', { replicas: 3, spec: anti }), pdb('web', { maxUnavailable: 2 })]);
  await roll('L', world, (minute) => {
    if (minute === 1) world.apply(deployment('canary', { cpu: '200', labels: { app: 'web' } }));
  });
}, 250_000);
