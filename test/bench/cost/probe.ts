/** Usage: probe CLUSTER HOURS. Lets the cluster come up and settle, and prints what the stack uses from then on. */

import { HOUR_MS } from '../../../core/base/time.ts';
import { type ClusterName, startCluster } from './cluster.ts';
import { meter } from './usage.ts';

const [name, hours] = process.argv.slice(2);
const world = await startCluster(name as ClusterName);
await world.runFor('10m');
const before = world.summary();
const usage = await meter(world, Number(hours) * HOUR_MS);
const { instances, pods, evictions, violations } = world.summary();
const cluster = {
  nodes: instances.running,
  pods: pods.running,
  launches: instances.launched - before.instances.launched,
  evictions: evictions - before.evictions,
  violations: violations.length,
};
console.log(JSON.stringify({ cluster, usage }));
