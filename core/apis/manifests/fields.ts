/** Kinds of value that several manifests share. */

import * as z from 'zod';
import { parseDuration } from '../../base/time.ts';
import { parseQuantity } from '../kubernetes/quantity.ts';
import { isNot, matching, withRules } from './rules.ts';

const LABEL_NAME = '[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';
export const DNS_NAME = '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*';
export const UNSIGNED_QUANTITY = /(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?/.source;

export const labelKey = matching(
  new RegExp(`^(${DNS_NAME}/)?${LABEL_NAME}$`),
  'a valid key',
  'use up to 63 letters, digits, "-", "_" or ".", after an optional lower-case domain, as in example.com/team.',
).max(316);

export const labelValue = matching(
  new RegExp(`^(${LABEL_NAME})?$`),
  'a valid label value',
  'use up to 63 letters, digits, "-", "_" or ".", starting and ending with a letter or digit.',
).meta({ maxLength: 63 });

export const textMap = z.record(z.string(), z.string());

export const timestamp = z.string().meta({ format: 'date-time' });

const quantity = z
  .union([z.number(), z.string()])
  .refine(
    (amount) => parseQuantity(amount) !== undefined,
    isNot('a Kubernetes quantity', 'write a number with an optional suffix, such as 100, 500m or 64Gi (not 64GB).'),
  )
  .meta({ 'x-kubernetes-int-or-string': true, pattern: `^[+-]?${UNSIGNED_QUANTITY}$` });

export const resourceList = z.record(z.string(), quantity);

export function durationMatching(pattern: RegExp, fix: string): z.ZodString {
  return matching(pattern, 'a duration that this field takes', fix).refine(
    (text) => text === 'Never' || !pattern.test(text) || parseDuration(text) !== undefined,
    isNot('a duration that Kubernetes can hold', 'stay under 290 years.'),
  );
}

export const duration = durationMatching(
  /^(\d+[smh])+$/,
  'use whole hours, minutes and seconds, such as 30s or 1h30m. A day is 24h.',
);

export const durationOrNever = durationMatching(
  /^((\d+[smh])+|Never)$/,
  'use whole hours, minutes and seconds, such as 30s or 1h30m, or Never. A day is 24h.',
);

/** A map with a limit on its entries, which zod has only for lists. */
export function boundedMap(value: z.ZodString, maxProperties: number) {
  const problems = (map: object) => {
    const size = Object.keys(map).length;
    return size > maxProperties
      ? [{ path: [], cause: `it has ${size} entries.`, fix: `keep at most ${maxProperties}.` }]
      : [];
  };
  return withRules(z.record(z.string(), value), [{ problems }]).meta({ maxProperties });
}

export function countSet(...values: readonly unknown[]): number {
  return values.filter((value) => value !== undefined).length;
}
