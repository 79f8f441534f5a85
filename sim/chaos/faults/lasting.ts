/** Faults that never end. Nobody comes to mend them, so tenon has to get round them or to stop trying so often. */

import { LABEL, TAG } from '../../../core/apis/kubernetes/names.ts';
import type { Requirement, Taint } from '../../../core/apis/kubernetes/objects.ts';
import { UNUSABLE_KMS_KEY } from '../../cloud/fleet.ts';
import type { Machine } from '../../cloud/machines.ts';
import { fieldAt } from '../../cluster/patches.ts';
import { type Defect, hasDefect } from '../../world/liveness/offerings.ts';
import type { World } from '../../world.ts';
import { anyZone, type Episode, isOurs, ourMachines, pick, type Stage } from '../stage.ts';

const UNDECLARED: Taint = { key: 'example.com/undeclared', effect: 'NoSchedule' };
/** The cloud controller is expected to remove it. */
const UNINITIALIZED: Taint = { key: 'node.cloudprovider.kubernetes.io/uninitialized', effect: 'NoSchedule' };
const STATIC_LOAD = { cpu: '600m' };

/** Every offering, or those of one zone, of spot, or of a type that tenon has been choosing. */
function drawScope(stage: Stage): Defect {
  const { world, random } = stage;
  const { instanceType } = pick(random, world.history.launches) ?? pick(random, world.market.catalog.offerings) ?? {};
  const scopes: Defect[] = [{}, { instanceType }, { instanceType }, { zone: anyZone(stage) }, { capacityType: 'spot' }];
  return pick(random, scopes) ?? {};
}

/** Declares a defect of instances launched from now on, and gives the test for them. */
function breakNewNodes(stage: Stage, load?: Defect['load']): (machine: Machine) => boolean {
  const { world, struck } = stage;
  const defect = { ...drawScope(stage), load };
  const broken = new Set<string>();
  world.liveness.offerings.defects.add(defect);
  world.machines.onChange((machine, before) => {
    if (before || !isOurs(world, machine) || !hasDefect(defect, machine)) return;
    broken.add(machine.id);
    struck(`${machine.id}, ${machine.instanceType} in ${machine.zone}`);
  });
  return ({ id }) => broken.has(id);
}

function addTaint({ kubelets }: World, taint: Taint, applies: (machine: Machine) => boolean): void {
  const { undeclaredTaints } = kubelets;
  kubelets.undeclaredTaints = (machine) => [...undeclaredTaints(machine), ...(applies(machine) ? [taint] : [])];
}

export const LASTING_FAULTS = {
  'undeclared-taint': (stage) => addTaint(stage.world, UNDECLARED, breakNewNodes(stage)),
  'unplanned-load': (stage) => {
    const isBroken = breakNewNodes(stage, STATIC_LOAD);
    stage.world.kubelets.staticPodRequests = (machine) => (isBroken(machine) ? STATIC_LOAD : undefined);
  },
  'never-initializes': (stage) => {
    const { world } = stage;
    const isBroken = breakNewNodes(stage);
    const hasStartupTaints = ({ tags }: Machine): boolean =>
      fieldAt(world.api.get('NodePool', tags[TAG.nodePool] ?? ''), 'spec.template.spec.startupTaints.0') !== undefined;
    world.kubelets.keepsStartupTaints = isBroken;
    addTaint(world, UNINITIALIZED, (machine) => isBroken(machine) && !hasStartupTaints(machine));
  },
  'dies-at-birth': (stage) => {
    const isBroken = breakNewNodes(stage);
    stage.world.fleet.failsToStart = (machine) => (isBroken(machine) ? UNUSABLE_KMS_KEY : undefined);
  },
  'offerings-denied': (stage) => {
    const scope = drawScope(stage);
    stage.world.fleet.supply.denials.add(scope);
    stage.struck(JSON.stringify(scope));
  },
  // Either its instances end with it, or they run on and cannot be replaced.
  'zone-lost': (stage) => {
    const { world, random, struck } = stage;
    const zone = anyZone(stage);
    const victims = random() < 0.5 ? ourMachines(world).filter((machine) => machine.zone === zone) : [];
    world.fleet.supply.shortages.add({ zone });
    for (const { id } of victims) world.machines.terminate(id, 'ec2');
    struck(`${zone}, with ${victims.length} instances`);
  },
  // The nodes there drift, and kube-scheduler counts the zone in a spread for as long as one of them is left.
  'zone-taken-from-pools': (stage) => {
    const { world, struck } = stage;
    const zone = anyZone(stage) ?? '';
    for (const pool of world.api.all('NodePool')) {
      const given = (fieldAt(pool, 'spec.template.spec.requirements') ?? []) as readonly Requirement[];
      const requirements = [...given, { key: LABEL.zone, operator: 'NotIn', values: [zone] }];
      world.api.merge(pool, { spec: { template: { spec: { requirements } } } });
    }
    struck(zone);
  },
} satisfies Record<string, Episode>;
