/** The NodePool schema. */

import * as z from 'zod';
import { jsonBytes } from '../../base/digest.ts';
import { disruption } from './disruption.ts';
import { conditions, manifestOf } from './envelope.ts';
import { boundedMap, labelValue, resourceList, textMap } from './fields.ts';
import { POOL_KEYS, poolLabelKeys } from './label-keys.ts';
import { distinctTaints, nodeSpecFields } from './node-spec.ts';
import { readManifest, withCache } from './read.ts';
import type { Reading } from './reading.ts';
import { must, onUpdate, withRules } from './rules.ts';
import { hints } from './tidy.ts';

const template = z.object({
  metadata: z
    .object({
      labels: withRules(boundedMap(labelValue, 100), [poolLabelKeys])
        .optional()
        .describe('Labels for every node of the pool.'),
      annotations: textMap.optional().describe('Annotations for every node of the pool.'),
    })
    .optional(),
  spec: withRules(z.object(nodeSpecFields(POOL_KEYS)), [distinctTaints]).register(hints, {
    misplaced: {
      kubelet: "move it to the EC2NodeClass's spec.kubelet.",
      labels: 'move it to spec.template.metadata.labels.',
      limits: 'move it to spec.limits.',
      disruption: 'move it to spec.disruption.',
    },
  }),
});

export const nodePoolSpec = withRules(
  z.object({
    template: template.describe('What each node is made from. A change here drifts the nodes that no longer match.'),
    disruption,
    limits: resourceList.optional().describe('The most that the pool may hold of each resource, or of "nodes".'),
    weight: z.int().min(1).max(100).optional().describe('Pools of higher weight are tried first. Unset counts as 0.'),
    replicas: z.int().min(0).optional().describe('Makes the pool static: it holds this many nodes, whatever the pods.'),
  }),
  [
    must({
      reads: [],
      holds: ({ replicas, weight }) => replicas === undefined || weight === undefined,
      cel: '!has(self.replicas) || !has(self.weight)',
      at: 'weight',
      cause: 'a pool with replicas is never chosen for pods, so it cannot have a weight.',
      fix: 'remove weight or replicas.',
    }),
    must({
      reads: ['limits'],
      holds: ({ replicas, limits = {} }) =>
        replicas === undefined || Object.keys(limits).every((key) => key === 'nodes'),
      cel: "!has(self.replicas) || !has(self.limits) || size(self.limits) == ('nodes' in self.limits ? 1 : 0)",
      at: 'limits',
      cause: 'a pool with replicas can limit only its number of nodes.',
      fix: 'remove every limit but "nodes", or remove replicas.',
    }),
    onUpdate(
      'has(self.replicas) == has(oldSelf.replicas)',
      'replicas cannot be added or removed. Fix: make a new pool.',
    ),
  ],
).register(hints, {
  misplaced: Object.fromEntries(
    Object.keys(template.shape.spec.shape).map((field) => [field, `move it to spec.template.spec.${field}.`]),
  ),
});

export const nodePoolStatus = z.object({
  resources: resourceList.optional().describe("The capacity of the pool's nodes, added up."),
  nodes: z.int().default(0).describe('How many nodes the pool has.'),
  nodeClassObservedGeneration: z.int().optional().describe('The generation of the EC2NodeClass that was last seen.'),
  conditions,
});

const nodePool = manifestOf('NodePool', nodePoolSpec, nodePoolStatus);

export type NodePool = z.output<typeof nodePool>;

/** A static pool holds `spec.replicas` nodes, whatever the pods. */
export function isStatic({ spec }: Pick<NodePool, 'spec'>): boolean {
  return spec.replicas !== undefined;
}

/** Each claim holds a copy of the template, and DynamoDB bounds both items and transactions. */
const MAX_TEMPLATE_KIB = 64;

export const readNodePool: (raw: unknown) => Reading<NodePool> = withCache((raw) => {
  const reading = readManifest(nodePool, raw);
  const sizeKib = reading.ok ? Math.ceil(jsonBytes(reading.value.spec.template) / 1024) : 0;
  if (sizeKib <= MAX_TEMPLATE_KIB) return reading;
  const cause = `it takes ${sizeKib} KiB, and the limit is ${MAX_TEMPLATE_KIB} KiB.`;
  return { ok: false, problems: [{ path: ['spec', 'template'], cause, fix: 'shorten its annotations.' }] };
});
