/** A NodePool's `spec.disruption`. */

import * as z from 'zod';
import { durationMatching, durationOrNever } from './fields.ts';
import { matching, must, withRules } from './rules.ts';
import { hints } from './tidy.ts';

export const DISRUPTION_REASONS = ['Underutilized', 'Empty', 'Drifted'] as const;
export type DisruptionReason = (typeof DISRUPTION_REASONS)[number];

const reasons = withRules(z.array(z.enum(DISRUPTION_REASONS)).max(50), [
  must({
    holds: (listed) => new Set(listed).size === listed.length,
    cause: 'a reason is listed twice.',
    fix: 'list each reason once.',
  }),
]).meta({ 'x-kubernetes-list-type': 'set' });

const budget = withRules(
  z.object({
    nodes: matching(
      /^(\d+|(\d\d?|100)%)$/,
      'a number of nodes',
      'write a count such as "5", or a share from "0%" to "100%".',
    )
      .default('10%')
      .describe('How many nodes may be disrupted at once: a count, or a percentage that rounds up.'),
    reasons: reasons.optional().describe('The reasons that it limits. Unset, it limits all.'),
    // Only the API server checks the form. A pool with a bad schedule still provisions, and permits no disruption.
    schedule: z
      .string()
      .meta({ pattern: /^\s*(@[a-z]+|\S+(\s+\S+){4,})\s*$/.source })
      .optional()
      .describe('When the budget becomes active, as five cron fields in UTC. Unset, it is always active.'),
    duration: durationMatching(/^(\d+h|\d+m|\d+h\d+m)(0s)?$/, 'use hours and minutes, such as 8h, 30m or 1h30m.')
      .optional()
      .describe('How long the budget stays active each time.'),
  }),
  [
    must({
      reads: [],
      holds: ({ schedule, duration }) => schedule === undefined || duration !== undefined,
      cel: '!has(self.schedule) || has(self.duration)',
      at: 'duration',
      cause: 'schedule says when the budget begins, and without duration nothing says when it ends.',
      fix: 'add a length such as "duration: 8h", or remove schedule to apply the budget at all times.',
    }),
    must({
      reads: [],
      holds: ({ schedule, duration }) => duration === undefined || schedule !== undefined,
      cel: '!has(self.duration) || has(self.schedule)',
      at: 'schedule',
      cause: 'duration says how long the budget lasts, and without schedule nothing says when it begins.',
      fix: 'add a start such as "schedule: 0 9 * * mon-fri", or remove duration to apply the budget at all times.',
    }),
  ],
);

export type Budget = z.output<typeof budget>;

export const disruption = z
  .object({
    consolidationPolicy: z
      .enum(['WhenEmpty', 'WhenEmptyOrUnderutilized', 'Balanced'])
      .default('WhenEmptyOrUnderutilized')
      .describe('Which nodes may be removed or replaced to save money.'),
    consolidateAfter: durationOrNever
      .default('0s')
      .describe('How long a node is left alone after a pod comes or goes. Never keeps even empty nodes.'),
    budgets: z
      .array(budget)
      .max(50)
      .prefault([{ nodes: '10%' }])
      .describe('Limits on voluntary disruption. The smallest active one applies, and with none there is no limit.'),
  })
  .register(hints, { misplaced: { expireAfter: 'move it to spec.template.spec.expireAfter.' } })
  .prefault({ consolidateAfter: '0s' })
  .describe('When nodes may be taken away, and how many at a time.');
