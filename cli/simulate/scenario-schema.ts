/** A scenario as it is written. docs/simulation.md has the format. */

import * as z from 'zod';
import { duration } from '../../core/apis/manifests/fields.ts';
import { isNot } from '../../core/apis/manifests/rules.ts';
import { DAY_MS, parseDuration } from '../../core/base/time.ts';
import { MAX_SIMULATED_PODS } from './objects.ts';

const MAX_DAYS = 31;
const MAX_STEPS = 10_000;

const span = duration.refine(
  (text) => (parseDuration(text) ?? 0) <= MAX_DAYS * DAY_MS,
  isNot(`within the limit of ${MAX_DAYS} days`, `use at most ${MAX_DAYS * 24}h.`),
);
const time = z
  .string()
  .refine(
    (text) => z.iso.datetime({ offset: true }).safeParse(text).success,
    isNot('a time with its zone', 'write it as 2027-01-09T03:00:00Z.'),
  );
const stepSchema = z.object({
  at: span,
  scale: z.string().optional(),
  replicas: z.int().min(0).max(MAX_SIMULATED_PODS).optional(),
  apply: z.string().min(1).optional(),
  delete: z.string().optional(),
  namespace: z.string().optional(),
  interrupt: z.int().min(1).optional(),
});
export const scenarioSchema = z.object({
  format: z.literal(1).optional(),
  start: time.optional(),
  duration: span.optional(),
  steps: z.array(stepSchema).max(MAX_STEPS).default([]),
});

export type WrittenStep = z.output<typeof stepSchema>;
