/** The NodeClaim schema. */

import * as z from 'zod';
import { conditions, manifestOf } from './envelope.ts';
import { resourceList, timestamp } from './fields.ts';
import { NODE_KEYS } from './label-keys.ts';
import { distinctTaints, nodeSpecFields } from './node-spec.ts';
import { readManifest } from './read.ts';
import type { Reading } from './reading.ts';
import { onUpdate, withRules } from './rules.ts';

export const nodeClaimSpec = withRules(
  z.object({
    ...nodeSpecFields(NODE_KEYS),
    resources: z
      .object({ requests: resourceList.optional() })
      .optional()
      .describe('What the pods planned onto the node ask for, DaemonSets included.'),
  }),
  [distinctTaints, onUpdate('self == oldSelf', 'the spec cannot be changed. Fix: edit the NodePool instead.')],
);

export const nodeClaimStatus = z.object({
  providerID: z.string().optional().describe('The instance, as aws:///ZONE/INSTANCE_ID.'),
  nodeName: z.string().optional().describe('The Node that the instance registered as.'),
  imageID: z.string().optional().describe('The AMI that it booted.'),
  capacity: resourceList.optional().describe('All that the node has.'),
  allocatable: resourceList.optional().describe('What is left for pods.'),
  lastPodEventTime: timestamp.optional().describe('When a pod last came or went. consolidateAfter counts from here.'),
  conditions,
});

const nodeClaim = manifestOf('NodeClaim', nodeClaimSpec, nodeClaimStatus);

export type NodeClaim = z.output<typeof nodeClaim>;

export function readNodeClaim(raw: unknown): Reading<NodeClaim> {
  return readManifest(nodeClaim, raw);
}
