/**
 * Usage: large-cluster-probe FILL. Searches a cluster of 1,000 nodes and 30,000 pods. If it is `full`, the searches go
 * on until they have been round every node. Otherwise one search is made.
 */

import { settingsFrom } from '../../../cli/settings.ts';
import { LABEL } from '../../../core/apis/kubernetes/names.ts';
import { formatResources } from '../../../core/apis/kubernetes/resources.ts';
import { searchConsolidation } from '../../../core/decide/consolidation/search.ts';
import { viewDisruption } from '../../../core/decide/disruption/disruption-view.ts';
import { decideDisruption } from '../../../core/decide/disruption-methods/decide.ts';
import { factsFrom, startingFacts } from '../../../core/decide/forecast/facts.ts';
import { assumedResolution } from '../../../core/decide/instance-types/assumed.ts';
import { bundledCatalog } from '../../../core/decide/instance-types/bundled.ts';
import { clusterFrom } from '../../../core/model/cluster/from-objects.ts';
import { seededRandom } from '../../../sim/random.ts';
import { daemonSet, node, nodeClass, nodePool, pod } from '../../scenarios/support/manifests.ts';

const [NODES, PODS_PER_NODE, SERVICES, BUDGET, MAX_SEARCHES] = [1000, 30, 600, 100, 10];
const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
/** The sizes in millicores of one node's pods, over and over. Thirty of them fill 16 cores. */
const SIZES = [100, 250, 250, 500, 500, 1530];

const isFull = process.argv[2] === 'full';
const catalog = { ...bundledCatalog(), bundled: undefined };
const settings = settingsFrom([], { region: catalog.region, gates: [] });
const requirements = [
  { key: LABEL.arch, operator: 'In', values: ['amd64'] },
  { key: 'karpenter.k8s.aws/instance-category', operator: 'In', values: ['c', 'm', 'r'] },
];
const manifests = [nodeClass(), nodePool({ types: null, requirements }), daemonSet('logs'), daemonSet('cni')];
const resolutionOf = (given: Parameters<typeof assumedResolution>[1]) => assumedResolution(catalog, given);
const viewOf = (objects: Parameters<typeof clusterFrom>[0]) =>
  viewDisruption(
    startingFacts(factsFrom({ cluster: clusterFrom(objects), catalog, settings, resolutionOf }, Date.now())),
  );

const typeName = isFull ? 'm5a.4xlarge' : 'm5a.8xlarge';
const type = viewOf(manifests).view.pools[0]?.instanceTypes.find(({ name }) => name === typeName);
if (!type) throw new Error(`the bundled catalog has no ${typeName}`);
const status = { allocatable: formatResources(type.allocatable), conditions: [{ type: 'Ready', status: 'True' }] };
const random = seededRandom(1);

/** A fifth of the services keep their pods apart by host, and another fifth prefer to spread over zones. */
function podOn(nodeName: string, slot: number) {
  const service = SIZES.length * Math.floor((random() * SERVICES) / SIZES.length) + (slot % SIZES.length);
  const cpu = SIZES[slot % SIZES.length] ?? 0;
  const labelSelector = { matchLabels: { app: `svc-${service}` } };
  const apart = { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: LABEL.hostname, labelSelector }] };
  const spread = { maxSkew: 1, topologyKey: LABEL.zone, whenUnsatisfiable: 'ScheduleAnyway', labelSelector };
  const spec = [{ affinity: { podAntiAffinity: apart } }, { topologySpreadConstraints: [spread] }][service % 5];
  const made = pod(`svc-${service}`, { node: nodeName, cpu: `${cpu}m`, memory: `${Math.round(cpu * 3.5)}Mi`, spec });
  return { ...made, metadata: { ...made.metadata, name: `${nodeName}-${slot}` } };
}

const objects = Array.from({ length: NODES }, (_, index) => {
  const name = `node-${index}`;
  const labels = { ...type.labels, [LABEL.hostname]: name, [LABEL.initialized]: 'true' };
  const pods = Array.from({ length: PODS_PER_NODE }, (__, slot) => podOn(name, slot));
  return [{ ...node(name, { type: typeName, zone: ZONES[index % ZONES.length], labels }), status }, ...pods];
});
const { search } = decideDisruption(viewOf([...manifests, ...objects.flat()]));
if (!search) throw new Error('no node is a candidate for consolidation');
const input = { ...search.input(), allowed: new Map([['default', BUDGET]]) };
const { base, candidates } = input;

const untried = new Set(candidates.map((candidate) => candidate.node.name));
const times: number[] = [];
const cpuStart = process.cpuUsage();
let [cursor, removed] = [0, 0];
do {
  const start = performance.now();
  // Each search of the controller has a new snapshot.
  const result = searchConsolidation({ ...input, base: { ...base, cluster: { ...base.cluster } }, cursor });
  times.push(performance.now() - start);
  const gone = result.moves.flatMap(({ remove }) => remove);
  for (const candidate of gone) untried.delete(candidate.node.name);
  for (const [name, { reason }] of result.blockers)
    if (!['NotYetConsidered', 'AwaitsOtherMoves'].includes(reason)) untried.delete(name);
  removed += gone.length;
  ({ cursor } = result);
} while (isFull && untried.size > 0 && times.length < MAX_SEARCHES);

console.log(
  JSON.stringify({
    searches: times.length,
    'longest ms': Math.round(Math.max(...times)),
    'total ms': Math.round(times.reduce((sum, ms) => sum + ms)),
    'CPU ms': Math.round(process.cpuUsage(cpuStart).user / 1000),
    'nodes to remove': removed,
    untried: untried.size,
    'peak MB': Math.round(process.resourceUsage().maxRSS / 1024),
  }),
);
