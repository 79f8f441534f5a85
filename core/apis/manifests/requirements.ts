/** The schema of `requirements`, in NodePools, NodeClaims and NodeOverlays. */

import * as z from 'zod';
import { closestWord } from '../../base/spelling.ts';
import { LABEL } from '../kubernetes/names.ts';
import type { Requirement } from '../kubernetes/objects.ts';
import { labelKey, labelValue } from './fields.ts';
import { NODE_KEYS, unrestrictedKey } from './label-keys.ts';
import { must, type Rule, withRules } from './rules.ts';

export const MAX_REQUIREMENTS = 100;
const COMPARISONS = ['Gt', 'Lt', 'Gte', 'Lte'] as const;
const KNOWN_VALUES: ReadonlyMap<string, readonly string[]> = new Map([
  [LABEL.capacityType, ['on-demand', 'spot', 'reserved']],
  [LABEL.tenancy, ['default', 'dedicated']],
]);

function needsValues(listing: 'In' | 'NotIn'): Rule<Requirement> {
  return must({
    reads: ['operator', 'values'],
    holds: ({ operator, values = [] }) => operator !== listing || values.length > 0,
    cel: `self.operator != '${listing}' || (has(self.values) && size(self.values) > 0)`,
    at: 'values',
    cause: `${listing} needs at least one value.`,
    fix: 'list the values, or use Exists or DoesNotExist.',
  });
}

const comparesOneInteger = must<Requirement>({
  reads: ['operator', 'values'],
  holds: ({ operator, values = [] }) =>
    !COMPARISONS.some((comparison) => comparison === operator) || (values.length === 1 && /^\d+$/.test(values.join())),
  cel: `!(self.operator in ${JSON.stringify(COMPARISONS)}) || (has(self.values) && size(self.values) == 1 && self.values[0].matches('^[0-9]+$'))`,
  at: 'values',
  cause: 'a comparison needs exactly one whole number, 0 or more.',
  fix: 'write one value without a unit, such as ["4"].',
});

const enoughValues = must<Requirement>({
  reads: ['operator', 'values', 'minValues'],
  holds: ({ operator, values = [], minValues = 0 }) => operator !== 'In' || values.length >= minValues,
  cel: "self.operator != 'In' || !has(self.minValues) || (has(self.values) && size(self.values) >= self.minValues)",
  at: 'minValues',
  cause: 'minValues is more than the number of values.',
  fix: 'list more values, or lower minValues.',
});

const enoughKnownValues: Rule<Requirement> = {
  problems: ({ key, operator, values = [], minValues = 1 }) => {
    const known = KNOWN_VALUES.get(key);
    if (!known || operator !== 'In' || values.length < minValues) return [];
    const count = known.filter((value) => values.includes(value)).length;
    if (count >= minValues) return [];
    const meant = values.map((value) => !known.includes(value) && closestWord(value, known)).find(Boolean);
    return [
      {
        path: ['values'],
        cause: `${key} needs at least ${minValues} of its known values, and has ${count}.`,
        fix: `${meant ? `did you mean "${meant}"? Choose` : 'choose'} from ${known.join(', ')}.`,
      },
    ];
  },
};

const RULES = [needsValues('In'), comparesOneInteger, enoughKnownValues];

function requirement(allowedKeys: readonly string[]) {
  return z.object({
    key: withRules(labelKey, [unrestrictedKey(allowedKeys)]).describe('The node label to test.'),
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist', ...COMPARISONS]),
    values: z.array(labelValue).optional().describe('What to test against. A comparison takes one whole number.'),
  });
}

export function nodeRequirements(allowedKeys: readonly string[]) {
  const item = requirement(allowedKeys).extend({
    minValues: z.int().min(1).max(50).optional().describe('How many different values a launch must keep open.'),
  });
  return z
    .array(withRules(item, [...RULES, enoughValues]))
    .max(MAX_REQUIREMENTS)
    .describe("What a node's labels must meet. Whatever is not constrained is allowed, spot and arm64 included.");
}

export const overlayRequirements = z
  .array(withRules(requirement(NODE_KEYS), [...RULES, needsValues('NotIn')]))
  .max(MAX_REQUIREMENTS)
  .describe('Selects the instance types and offerings to change. An empty list selects all.');
