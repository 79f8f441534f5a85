/** What every kind has around its spec: type, metadata and status. */

import * as z from 'zod';
import { KINDS, type Kind } from '../kubernetes/kinds.ts';
import type { ObjectMeta } from '../kubernetes/objects.ts';
import { DNS_NAME, textMap, timestamp } from './fields.ts';
import { matching } from './rules.ts';
import { hints } from './tidy.ts';

const ownerReference = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  name: z.string(),
  uid: z.string(),
  controller: z.boolean().optional(),
  blockOwnerDeletion: z.boolean().optional(),
});

const metadata: z.ZodType<ObjectMeta> = z
  .object({
    name: matching(
      new RegExp(`^${DNS_NAME}$`),
      'a valid name',
      'use lower-case letters, digits, "-" and ".", starting and ending with a letter or digit.',
    ).max(253),
    uid: z.string().optional(),
    resourceVersion: z.string().optional(),
    generation: z.int().optional(),
    creationTimestamp: z.string().optional(),
    deletionTimestamp: z.string().optional(),
    labels: textMap.optional(),
    annotations: textMap.optional(),
    finalizers: z.array(z.string()).optional(),
    ownerReferences: z.array(ownerReference).optional(),
  })
  // These kinds have no namespace, and the API server drops one that a tool such as Kustomize adds.
  .register(hints, {
    ignored: ['namespace', 'generateName', 'managedFields', 'selfLink', 'deletionGracePeriodSeconds'],
  });

export const conditions = z
  .array(
    z.object({
      type: z.string(),
      status: z.enum(['True', 'False', 'Unknown']),
      reason: z.string().optional().describe('The cause, as one word for programs.'),
      message: z.string().optional().describe('The cause, for people.'),
      lastTransitionTime: timestamp.optional().describe('When the status last changed.'),
      observedGeneration: z.int().optional().describe('The generation of the object that was judged.'),
    }),
  )
  .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] })
  .optional()
  .describe('What is known about the object. Ready sums up the rest.');

export function manifestOf<K extends Kind, Spec extends z.ZodType, Status extends z.ZodType>(
  kind: K,
  spec: Spec,
  status: Status,
) {
  const apiVersion: (typeof KINDS)[K]['apiVersion'] = KINDS[kind].apiVersion;
  return z.object({
    apiVersion: z.literal(apiVersion),
    kind: z.literal(kind),
    metadata,
    spec,
    // Controllers write the status, so one that cannot be read is no reason to refuse what the user wrote.
    status: status.optional().catch(undefined).optional(),
  });
}
