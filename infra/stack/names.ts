/** Names that the stack, the functions and the command must agree on. */

import { createHash } from 'node:crypto';
import { QUEUE_NAMES, type QueueName } from '../../events/messages.ts';

export const FUNCTION_NAMES = ['relay', ...QUEUE_NAMES] as const;
export type FunctionName = (typeof FUNCTION_NAMES)[number];

/** Leaves room for `tenon-` and `-interruption` within Lambda's 64 characters. */
const MAX_STAGE_LENGTH = 40;
const DIGEST_LENGTH = 8;

/** EKS allows underscores and 100 characters, and stack and function names do not. The digest keeps such names apart. */
export function stageOf(clusterName: string): string {
  if (clusterName.length <= MAX_STAGE_LENGTH && !clusterName.includes('_')) return clusterName;
  const digest = createHash('sha256').update(clusterName).digest('hex').slice(0, DIGEST_LENGTH);
  return `${clusterName.replaceAll('_', '-').slice(0, MAX_STAGE_LENGTH - DIGEST_LENGTH - 1)}-${digest}`;
}

export function stackNameOf(clusterName: string): string {
  return `tenon-${stageOf(clusterName)}`;
}

/** The logical ID of a function's own resource, such as `ProvisionQueue`. */
export function logicalId(name: FunctionName, resource: string): string {
  return `${name.charAt(0).toUpperCase()}${name.slice(1)}${resource}`;
}

/** The variables that tell a function where the stack's resources are. */
export const LOCATION_VARIABLES = {
  stateTable: 'STATE_TABLE',
  auditTable: 'AUDIT_TABLE',
  bucket: 'BUCKET',
  eventBus: 'EVENT_BUS',
} as const;

/** Tells the framework's plugin that `tenon stack` has read the deployed parameters, and passes every one. */
export const SETTLED_VARIABLE = 'TENON_PARAMETERS_SETTLED';

export function queueUrlVariable(queue: QueueName): string {
  return `${queue.toUpperCase()}_QUEUE_URL`;
}
