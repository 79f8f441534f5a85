/** Checks each planned node against its pool and the catalog, trusting none of the plan's own figures. */

import { LABEL, LABEL_ALIASES } from '../../apis/kubernetes/names.ts';
import type { Labels } from '../../apis/kubernetes/objects.ts';
import { subtractResources } from '../../apis/kubernetes/resources.ts';
import { labelValue } from '../../apis/kubernetes/selectors.ts';
import { isSameList } from '../../base/collections.ts';
import { memo } from '../../base/memo.ts';
import type { DaemonSet } from '../../model/cluster/model.ts';
import type { InstanceType, Offering } from '../../model/instance-type.ts';
import type { OfferingChoice, Plan, PlanInput, PlannedNode, Pool } from '../../model/plan.ts';
import { type Host, type Machine, portsOf, totalRequests } from './hosts.ts';
import { daemonsOn, unmetRequirement, withAliases } from './node-rules.ts';

const MAX_OPTIONS = 60;
/** A new node's name is not known, so no selector can hold it. */
export const UNKNOWN_NAME = '(new)';

export interface NewMachine extends Machine {
  readonly type: InstanceType;
  readonly offering: Offering;
  /** Why its pool may not launch it. */
  readonly fault?: string;
}

export interface NewHost extends Host {
  readonly planned: PlannedNode;
  readonly machines: readonly NewMachine[];
}

/** Records a fault. Its text is appended to the node's name. */
type Report = (fault: string) => void;

/** The machines that a pool can launch with one choice of custom labels. Many planned nodes share each. */
class MachineCache {
  readonly #machines = new Map<Offering, Map<InstanceType, NewMachine>>();
  readonly #pool: Pool;
  readonly #chosenLabels: Labels;
  readonly #daemonSets: readonly DaemonSet[];

  constructor(pool: Pool, chosenLabels: Labels, daemonSets: readonly DaemonSet[]) {
    this.#pool = pool;
    this.#chosenLabels = chosenLabels;
    this.#daemonSets = daemonSets;
  }

  machine(type: InstanceType, offering: Offering): NewMachine {
    const byType = memo(this.#machines, offering, () => new Map<InstanceType, NewMachine>());
    return memo(byType, type, () => this.#build(type, offering));
  }

  #build(type: InstanceType, offering: Offering): NewMachine {
    const { metadata, spec } = this.#pool.manifest;
    const lifecycle = { [LABEL.registered]: 'true', [LABEL.initialized]: 'true', [LABEL.hostname]: UNKNOWN_NAME };
    const labels = withAliases({ ...this.#chosenLabels, ...type.labels, ...offering.labels, ...lifecycle });
    const daemons = daemonsOn(this.#daemonSets, { name: UNKNOWN_NAME, labels }, spec.template.spec.taints ?? []);
    const promised = { ...this.#chosenLabels, ...spec.template.metadata?.labels, [LABEL.nodePool]: metadata.name };
    const broken =
      Object.keys(promised).find((key) => labels[key] !== labelValue(promised, key)) ??
      unmetRequirement(spec.template.spec.requirements, labels)?.key;
    return {
      name: UNKNOWN_NAME,
      labels,
      description: ` as ${type.name} ${offering.capacityType} in ${offering.zone}`,
      free: subtractResources(type.allocatable, totalRequests(daemons)),
      takenPorts: portsOf(daemons),
      daemons,
      type,
      offering,
      fault: offering.available ? broken && `has the wrong ${broken} for its NodePool` : 'is not available',
    };
  }
}

/** Most plans are for the same pool as the one before. Only one cache is kept, as each can come to megabytes. */
let last: { readonly inputs: readonly unknown[]; readonly cache: MachineCache } | undefined;

function machineCacheFor(pool: Pool, chosenLabels: Labels, daemonSets: readonly DaemonSet[]): MachineCache {
  const inputs = [pool.manifest, pool.instanceTypes, JSON.stringify(chosenLabels), daemonSets];
  if (!last || !isSameList(last.inputs, inputs))
    last = { inputs, cache: new MachineCache(pool, chosenLabels, daemonSets) };
  return last.cache;
}

export function newHosts(input: PlanInput, plan: Plan, faults: string[]): NewHost[] {
  const pools = new Map(input.pools.map((pool) => [pool.manifest.metadata.name, pool]));
  const typesByPool = new Map<Pool, Map<string, InstanceType>>();
  const caches = new Map<string, MachineCache>();
  return plan.newNodes.flatMap((planned, index) => {
    const name = `new node ${index + 1} of ${planned.nodePool}`;
    const pool = pools.get(planned.nodePool);
    if (!pool) {
      faults.push(`${name} is in no usable NodePool`);
      return [];
    }
    const chosenLabels = { [LABEL.tenancy]: tenancyOf(planned), ...planned.labels };
    const cache = memo(caches, JSON.stringify([planned.nodePool, chosenLabels]), () =>
      machineCacheFor(pool, chosenLabels, input.cluster.daemonSets),
    );
    const types = memo(typesByPool, pool, () => new Map(pool.instanceTypes.map((type) => [type.name, type])));
    const report: Report = (fault) => faults.push(name + fault);
    const machines = machinesOf(planned, types, cache, report);
    const mayRelax = planned.minValuesRelaxed && input.options.minValuesPolicy === 'BestEffort';
    if (!mayRelax) checkMinValues(pool, machines, report);
    const taints = pool.manifest.spec.template.spec.taints ?? [];
    return [
      { name, planned, taints, machines, bound: [], expected: [], arrivals: planned.pods, unbound: planned.pods },
    ];
  });
}

/** Tenancy is chosen at launch: shared, unless the claim rules that out. */
function tenancyOf({ requirements }: PlannedNode): string {
  const onTenancy = requirements.filter(({ key }) => key === LABEL.tenancy);
  return unmetRequirement(onTenancy, { [LABEL.tenancy]: 'default' }) ? 'dedicated' : 'default';
}

function isChosen({ zone, capacityType, reservation }: Offering, choice: OfferingChoice): boolean {
  return zone === choice.zone && capacityType === choice.capacityType && reservation?.id === choice.reservationId;
}

function machinesOf(
  planned: PlannedNode,
  types: ReadonlyMap<string, InstanceType>,
  cache: MachineCache,
  report: Report,
): NewMachine[] {
  const { options, requirements } = planned;
  if (options.length === 0 || options.length > MAX_OPTIONS) report(` has ${options.length} options`);
  const machines: NewMachine[] = [];
  for (const { instanceType, offerings } of options) {
    const type = types.get(instanceType);
    if (!type || offerings.length === 0) report(` lists ${instanceType}, which is not on offer`);
    if (!type) continue;
    for (const choice of offerings) {
      // A partition placement group repeats an offering for each partition, and the claim's requirements choose.
      const chosen = type.offerings
        .filter((offering) => isChosen(offering, choice))
        .map((offering) => cache.machine(type, offering))
        .filter(({ labels }) => !unmetRequirement(requirements, labels));
      checkChoice(instanceType, choice, chosen, report);
      machines.push(...chosen);
    }
  }
  return machines;
}

function checkChoice(type: string, choice: OfferingChoice, machines: readonly NewMachine[], report: Report): void {
  if (machines.length === 0) {
    report(` as ${type} ${choice.capacityType} in ${choice.zone} is not on offer within its own requirements`);
  }
  for (const { description, fault, offering } of machines) {
    if (fault) report(`${description} ${fault}`);
    if (offering.price !== choice.price) report(`${description} has the wrong price`);
  }
}

/** As in Karpenter, a type counts for every value that it is offered with. */
function checkMinValues(pool: Pool, machines: readonly NewMachine[], report: Report): void {
  for (const { key: written, minValues } of pool.manifest.spec.template.spec.requirements) {
    if (!minValues) continue;
    const key = LABEL_ALIASES.get(written) ?? written;
    const types = [...new Set(machines.map(({ type }) => type))];
    const labelled = [...machines, ...types.flatMap(({ offerings }) => offerings)];
    const values = new Set(labelled.flatMap(({ labels }) => labelValue(labels, key) ?? []));
    if (values.size < minValues) report(` offers ${values.size} values of ${key}, and minValues is ${minValues}`);
  }
}
