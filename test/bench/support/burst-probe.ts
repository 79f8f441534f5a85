/** Usage: probe COUNT. Makes that many pods that each need a node, and prints how the launches went. */

import { SECOND_MS } from '../../../core/base/time.ts';
import { createWorld } from '../../../sim/world.ts';
import { deployment, nodeClass, nodePool } from '../../scenarios/support/manifests.ts';

const count = Number(process.argv[2]);
const world = await createWorld({ objects: [nodePool({ types: ['m5.large'] }), nodeClass()] });
await world.runFor('1m');
const start = world.clock.now();
world.apply(deployment('burst', { replicas: count, cpu: '1500m' }));
await world.clock.runUntil(() => world.history.pods.running === count, 1800 * SECOND_MS);

const { launches, terminations, pods } = world.history;
const secondsTo = (at = Number.NaN): number => (at - start) / SECOND_MS;
const figures = {
  launched: launches.length,
  terminated: terminations.length,
  running: pods.running,
  requests: world.fleet.requests.length,
  firstLaunchSeconds: secondsTo(launches[0]?.at),
  lastLaunchSeconds: secondsTo(launches.at(-1)?.at),
  allRunningSeconds: secondsTo(world.clock.now()),
  violations: world.violations().length,
};
console.log(JSON.stringify(figures));
