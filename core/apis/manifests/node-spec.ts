/** The fields that a NodePool's template and a NodeClaim have in common. */

import * as z from 'zod';
import { quote } from '../../base/spelling.ts';
import type { Taint } from '../kubernetes/objects.ts';
import { duration, durationOrNever, labelKey, labelValue, timestamp } from './fields.ts';
import { nodeRequirements } from './requirements.ts';
import { matching, onUpdate, type Rule, withRules } from './rules.ts';
import { hints } from './tidy.ts';

const TAINT_LISTS = ['taints', 'startupTaints'] as const;

const nodeClassRef = withRules(
  z.object({
    group: matching(/^[^/]+$/, 'an API group', 'write the group without a version: karpenter.k8s.aws.').max(253),
    kind: z.string().min(1).max(63),
    name: z.string().min(1),
  }),
  [onUpdate('self.group == oldSelf.group && self.kind == oldSelf.kind', 'group and kind cannot be changed.')],
).register(hints, { misplaced: { apiVersion: 'replace it with "group: karpenter.k8s.aws".' } });

const taints = z.array(
  z.object({
    key: labelKey,
    value: labelValue.optional(),
    effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
    timeAdded: timestamp.optional(),
  }),
);

export function nodeSpecFields(allowedKeys: readonly string[]) {
  return {
    nodeClassRef: nodeClassRef.describe('The EC2NodeClass that says how to launch the node.'),
    requirements: nodeRequirements(allowedKeys),
    taints: taints
      .optional()
      .describe('Taints that stay on the node. Only pods that tolerate them are planned onto it.'),
    startupTaints: taints
      .optional()
      .describe('Taints that something else removes at start. Pods need not tolerate them.'),
    expireAfter: durationOrNever.default('720h').describe('The age at which a node is drained, whatever the budgets.'),
    terminationGracePeriod: duration
      .optional()
      .describe('How long a drain may last before the remaining pods are deleted. Unset, there is no deadline.'),
  };
}

export const distinctTaints: Rule<{ taints?: Taint[]; startupTaints?: Taint[] }> = {
  reads: TAINT_LISTS,
  problems: (spec) => {
    const seen = new Set<string>();
    return TAINT_LISTS.flatMap((list) =>
      (spec[list] ?? []).flatMap(({ key, effect }, index) => {
        const taint = `${key}:${effect}`;
        const isRepeat = seen.has(taint);
        seen.add(taint);
        const cause = `${quote(taint)} is listed twice among taints and startupTaints.`;
        return isRepeat ? [{ path: [list, index], cause, fix: 'keep one taint for each key and effect.' }] : [];
      }),
    );
  },
};
