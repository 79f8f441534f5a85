/** Rules beyond a field's type, each stated once for both the reader and the CRDs. */

import * as z from 'zod';
import { quote } from '../../base/spelling.ts';
import type { Problem } from './reading.ts';

export interface Rule<T> {
  /** The fields that it reads, so that it still runs when another has the wrong type. Unset means all of them. */
  readonly reads?: readonly (keyof T & string)[];
  /** Paths are relative to the value. */
  readonly problems: (value: T) => Problem[];
  /** The same rule for the API server, where CEL can say it cheaply. */
  readonly cel?: { readonly rule: string; readonly message: string };
}

interface Condition<T> {
  readonly reads?: readonly (keyof T & string)[];
  readonly holds: (value: T) => boolean;
  readonly cel?: string;
  /** The field to blame, if not the value as a whole. */
  readonly at?: keyof T & string;
  readonly cause: string;
  readonly fix: string;
}

/** A rule that can be broken in only one way. */
export function must<T>({ reads, holds, cel, at, cause, fix }: Condition<T>): Rule<T> {
  return {
    reads,
    problems: (value) => (holds(value) ? [] : [{ path: at ? [at] : [], cause, fix }]),
    cel: cel ? { rule: cel, message: `${cause} Fix: ${fix}` } : undefined,
  };
}

/** A rule about changes to an object. Only the API server has both versions, so only it can check one. */
export function onUpdate<T>(rule: string, message: string): Rule<T> {
  return { problems: () => [], cel: { rule, message } };
}

export function withRules<S extends z.ZodType>(schema: S, rules: readonly Rule<z.output<S>>[]): S {
  const validations = rules.flatMap(({ cel }) => cel ?? []);
  const checked = schema.check(...rules.map(toCheck));
  return validations.length > 0 ? checked.meta({ 'x-kubernetes-validations': validations }) : checked;
}

function toCheck<T>({ reads, problems }: Rule<T>): z.core.$ZodCheck<T> {
  const isRead = (field: PropertyKey | undefined) => field === undefined || (reads?.some((f) => f === field) ?? true);
  return z.superRefine<T>(
    (value, context) => {
      for (const { path, cause, fix } of problems(value)) {
        context.addIssue({ code: 'custom', path: [...path], message: cause, params: { fix } });
      }
    },
    { when: ({ issues }) => !issues.some(({ code, path }) => code === 'invalid_type' && isRead(path?.[0])) },
  );
}

/** The second argument of `refine`, for a value that is not `what` it should be. */
export function isNot(what: string, fix: string): z.core.$ZodCustomParams {
  return { error: ({ input }) => `${quote(input)} is not ${what}.`, params: { fix } };
}

/** The API server runs the pattern too, so it has to be valid RE2: no look-arounds. */
export function matching(pattern: RegExp, what: string, fix: string): z.ZodString {
  return z
    .string()
    .refine((text) => pattern.test(text), isNot(what, fix))
    .meta({ pattern: pattern.source });
}
