import { expect, test } from 'vitest';
import { troubleCheck } from '../../../cli/doctor/troubles.ts';
import { readMemory } from '../../../core/store/memory.ts';
import { deployment, nodePool, pod } from '../support/manifests.ts';
import { runningTypes, startWorld } from '../support/world.ts';

test('D: workloads that twice win the race for a new node are not learned as overhead', async () => {
  const types = ['m5.large', 'm5a.large', 'm6i.large'];
  const world = await startWorld([nodePool({ types }), deployment('batch', { cpu: '1500m' })]);
  world.kubelets.readyMs = [30_000, 30_000];
  let count = 0;
  // Bound by hand, in place of a pod that kube-scheduler takes first.
  world.api.onChange('Node', ({ before, object: { metadata } }) => {
    if (before || count === 2) return;
    const winner = pod(`service-${++count}`, { node: metadata.name, cpu: '1400m' });
    world.api.clock.after(29_000, () => world.apply(winner));
  });
  await world.runFor('10m');
  world.apply(deployment('api', { cpu: '1' }));
  await world.runFor('65m');
  const { failedLaunches } = await readMemory(world.context.tables, world.context.clock.now());
  console.log(
    runningTypes(world).join(' '),
    world.history.pods,
    failedLaunches.map((it) => `${it.tries} ${it.message}`),
    await troubleCheck(world.context).run(),
  );
  expect(world.history.pods.pending).toBe(0);
}, 120_000);
