/** Small random clusters with drift, PDBs and leaving nodes, and where `plan --consolidate` and `simulate` take them. */

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadFacts } from '../../../cli/input/facts.ts';
import { costsOf } from '../../../cli/plan/actions.ts';
import { previewPlan } from '../../../cli/plan/preview.ts';
import { loadSetup } from '../../../cli/simulate/setup.ts';
import { seededRandom } from '../../../sim/random.ts';
import { createWorld } from '../../../sim/world.ts';
import { DO_NOT_DISRUPT, node, nodeClass, nodePool, oneOf, pdb, pod } from '../../scenarios/support/manifests.ts';

/** With the CPU that pods may ask of each, in millicores. */
const TYPES = [
  ['m5.large', 1900],
  ['m5.xlarge', 3900],
  ['m5.2xlarge', 7900],
] as const;
const ZONES = ['us-east-1a', 'us-east-1b'];
/** The pool does not allow it, so a node there has drifted. */
const OLD_ZONE = 'us-east-1c';
const SERVICES = ['api', 'web', 'jobs', 'cache'];

export function randomCluster(seed: number) {
  const random = seededRandom(seed);
  const pick = <T>(items: readonly T[]): T => items[Math.floor(random() * items.length)];
  const cpuOf = new Map(SERVICES.map((service) => [service, pick([250, 500, 900, 1500])]));
  const podOf = (name: string, app: string, options = {}) =>
    pod(name, { cpu: `${cpuOf.get(app)}m`, labels: { app }, ...options });

  const nodes = Array.from({ length: 2 + Math.floor(random() * 4) }, (_, index) => {
    const name = `n${index}`;
    const [type, room] = pick(TYPES);
    const made = node(name, { type, zone: random() < 0.25 ? OLD_ZONE : pick(ZONES) });
    const leaving = pick([
      { metadata: { ...made.metadata, deletionTimestamp: '2026-01-01T00:00:00Z' } },
      { spec: { taints: [{ key: 'karpenter.sh/disrupted', effect: 'NoSchedule' }] } },
    ]);
    let free = room * random();
    const pods = Array.from({ length: 4 }, () => pick(SERVICES)).flatMap((app, slot) => {
      free -= cpuOf.get(app);
      const annotations = random() < 0.04 ? DO_NOT_DISRUPT : undefined;
      return free < 0 ? [] : podOf(`${app}-${name}-${slot}`, app, { node: name, annotations });
    });
    return [random() < 0.15 ? { ...made, ...leaving } : made, ...pods];
  });
  const budgets = [pdb('api', { maxUnavailable: 1 }), pdb('cache', { maxUnavailable: 0 })].filter(() => random() < 0.4);
  const disruption = { consolidateAfter: '0s', budgets: [{ nodes: pick(['1', '50%', '100%']) }] };
  const pool = nodePool({
    types: TYPES.map(([type]) => type),
    requirements: [oneOf('topology.kubernetes.io/zone', ...ZONES)],
    disruption,
  });
  return [nodeClass(), pool, ...budgets, ...nodes.flat()];
}

/** Each ending has the given nodes that are still there, the types of the new ones, and what they all cost. */
export async function endingsOf(objects: ReturnType<typeof randomCluster>, folder: string) {
  const filename = [join(folder, 'cluster.json')];
  writeFileSync(filename[0], JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }));
  const given = new Set(objects.flatMap(({ kind, metadata }) => (kind === 'Node' ? metadata.name : [])));
  const endingOf = (nodes: { name: string; instanceType?: string }[], costPerHour: number, pending: number) => ({
    kept: nodes.flatMap(({ name }) => (given.has(name) ? name : [])).sort(),
    launched: nodes.flatMap(({ name, instanceType }) => (given.has(name) ? [] : instanceType)).sort(),
    costPerHour: Number(costPerHour.toFixed(6)),
    pending,
  });

  const { actions, unschedulable } = previewPlan((await loadFacts({ filename })).facts, { consolidate: true });
  // A node that is to be removed once its pods may go is still there.
  const left = actions.filter(({ kind, pods }) => kind !== 'remove' || pods.length > 0);
  const planned = endingOf(left, costsOf(left.map((it) => ({ ...it, kind: 'keep' }))).after, unschedulable.length);

  const { configurations, catalog } = await loadSetup({ filename });
  const world = await createWorld({ ...configurations[0], catalog });
  await world.settle();
  const { costPerHour, pods, violations } = world.summary();
  const nodes = world.api
    .all('Node')
    .map(({ metadata: { name, labels } }) => ({ name, instanceType: labels['node.kubernetes.io/instance-type'] }));
  return { planned, simulated: endingOf(nodes, costPerHour, pods.pending), actions, violations };
}
