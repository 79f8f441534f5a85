/** What a decision came to, in a form that is small enough to store and exact enough to compare. */

import { groupBy } from '../../base/collections.ts';
import { digest } from '../../base/digest.ts';
import { podId } from '../../model/cluster/pods.ts';
import type { CapacityType } from '../../model/instance-type.ts';
import type { PlannedNode } from '../../model/plan.ts';
import type { Proposal } from '../disruption/method.ts';
import type { Provisioning } from '../provisioning/decide.ts';
import type { Scaling } from './static-pools.ts';

export interface Launch {
  readonly nodePool: string;
  /** Its first choice. */
  readonly instanceType?: string;
  readonly zone?: string;
  readonly capacityType?: CapacityType;
  readonly price?: number;
  readonly podCount: number;
  readonly optionCount: number;
  /** Covers what is not written out: its pods, every option, its labels and its requirements. */
  readonly fingerprint: string;
}

export type Step =
  | { readonly action: 'launch'; readonly launch: Launch }
  | {
      readonly action: 'remove';
      readonly nodes: readonly string[];
      readonly reason: string;
      readonly replacements: readonly Launch[];
      /** Dollars an hour, of the nodes that have a known price. */
      readonly price: number;
    }
  | { readonly action: 'leave'; readonly podCount: number; readonly firstPod: string; readonly reason: string };

export function provisioningSteps({ requests, plan }: Provisioning): Step[] {
  const left = [...groupBy(plan.unplaced, ({ reason }) => reason).values()].flatMap((group) =>
    group
      .slice(0, 1)
      .map(({ pod, reason }): Step => ({ action: 'leave', podCount: group.length, firstPod: podId(pod), reason })),
  );
  return [...requests.map(({ node }) => launchStep(node)), ...left];
}

export function moveSteps(proposals: readonly Proposal[]): Step[] {
  return proposals.map(({ remove, reason, newNodes }) => ({
    action: 'remove',
    nodes: remove.map(({ node }) => node.name),
    reason,
    replacements: newNodes.map(launchOf),
    price: remove.reduce((sum, { claim }) => sum + (claim.instance?.price ?? 0), 0),
  }));
}

export function scalingSteps({ add, remove }: Pick<Scaling, 'add' | 'remove'>): Step[] {
  const removals = remove.map(
    ({ name, nodeName = name, instance }): Step => ({
      action: 'remove',
      nodes: [nodeName],
      reason: 'Replicas',
      replacements: [],
      price: instance?.price ?? 0,
    }),
  );
  return [...add.map(launchStep), ...removals];
}

function launchStep(node: PlannedNode): Step {
  return { action: 'launch', launch: launchOf(node) };
}

function launchOf({ nodePool, pods, options, labels, requirements }: PlannedNode): Launch {
  const [best] = options;
  const { zone, capacityType, price } = best?.offerings[0] ?? {};
  return {
    nodePool,
    instanceType: best?.instanceType,
    zone,
    capacityType,
    price,
    podCount: pods.length,
    optionCount: options.length,
    fingerprint: digest([pods.map(podId), options, labels, requirements]),
  };
}
