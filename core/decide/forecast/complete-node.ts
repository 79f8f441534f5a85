/** Fills in what a Node in a file leaves out. `tenon plan` and the simulator both start from the result. */

import { LABEL, LABEL_ALIASES, TAINT } from '../../apis/kubernetes/names.ts';
import type { Condition, KubeObject, Labels, Taint } from '../../apis/kubernetes/objects.ts';
import { formatResources, type ResourceList } from '../../apis/kubernetes/resources.ts';
import { hasTaint, isEphemeralTaint } from '../../apis/kubernetes/taints.ts';
import { type NodePool, readNodePool } from '../../apis/manifests/node-pool.ts';
import { type Catalog, zonesOf } from '../../model/catalog.ts';
import { ownPoolOf } from '../../model/cluster/pool-provider.ts';
import type { InstanceType } from '../../model/instance-type.ts';

export interface NodeManifest extends KubeObject {
  readonly spec?: { readonly taints?: readonly Taint[] };
  readonly status?: {
    readonly capacity?: ResourceList;
    readonly allocatable?: ResourceList;
    readonly conditions?: readonly Condition[];
  };
}

export interface NodeDefaults {
  readonly nodePools: readonly KubeObject[];
  readonly catalog: Catalog;
  /** The instance type that these labels name, as their pool and class launch it. */
  readonly typeOf: (labels: Labels) => InstanceType | undefined;
  /** The transition time of a Ready condition that the file leaves out. */
  readonly readySince?: string;
}

/** Any Node is Ready and has a hostname. A managed one also has the size and labels that a launch would give it. */
export function completeNode(given: NodeManifest, defaults: NodeDefaults): NodeManifest {
  const { name, labels = {} } = given.metadata;
  const node = ownPoolOf(defaults, { labels }) ? asLaunched(given, defaults) : given;
  const ready = { type: 'Ready', status: 'True', lastTransitionTime: defaults.readySince } as const;
  const conditions = node.status?.conditions ?? [];
  return {
    ...node,
    metadata: { ...node.metadata, labels: withAliases({ [LABEL.hostname]: name, ...node.metadata.labels }) },
    status: {
      ...node.status,
      conditions: conditions.some(({ type }) => type === 'Ready') ? conditions : [...conditions, ready],
    },
  };
}

/** A real node has its labels under their deprecated names too, and volumes often select by those. */
function withAliases(labels: Labels): Labels {
  const aliases = [...LABEL_ALIASES].flatMap(([alias, key]) => (labels[key] ? [[alias, labels[key]]] : []));
  return { ...Object.fromEntries(aliases), ...labels };
}

function asLaunched(node: NodeManifest, { nodePools, catalog, typeOf }: NodeDefaults): NodeManifest {
  const given = node.metadata.labels ?? {};
  const reading = readNodePool(nodePools.find(({ metadata }) => metadata.name === given[LABEL.nodePool]));
  const template = reading.ok ? reading.value.spec.template : undefined;
  const own = {
    ...template?.metadata?.labels,
    [LABEL.zone]: given[LABEL.zone] ?? zonesOf(catalog)[0] ?? '',
    [LABEL.capacityType]: 'on-demand',
    [LABEL.nodeClass]: template?.spec.nodeClassRef.name ?? '',
    ...(!isStarting(node, template) && { [LABEL.registered]: 'true', [LABEL.initialized]: 'true' }),
    ...given,
  };
  const type = typeOf(own);
  const { capacity = type && formatResources(type.capacity), allocatable = type && formatResources(type.allocatable) } =
    node.status ?? {};
  return {
    ...node,
    metadata: { ...node.metadata, labels: { ...type?.labels, ...own } },
    status: { ...node.status, capacity, allocatable },
  };
}

/** A file says so by the label `registered` without `initialized`, or by a taint that a node loses as it starts. */
function isStarting(
  { metadata: { labels = {} }, spec }: NodeManifest,
  template?: NodePool['spec']['template'],
): boolean {
  if (labels[LABEL.initialized] === 'true') return false;
  const startupTaints = [...(template?.spec.startupTaints ?? []), TAINT.steering];
  const isTemporary = (taint: Taint): boolean => isEphemeralTaint(taint) || hasTaint(startupTaints, taint);
  return labels[LABEL.registered] !== undefined || (spec?.taints ?? []).some(isTemporary);
}
