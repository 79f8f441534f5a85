/** Building blocks for checking Kubernetes' own kinds, as far as tenon reads them. */

import * as z from 'zod';
import { parseQuantity } from '../../core/apis/kubernetes/quantity.ts';
import { fixForResourceName } from '../../core/apis/manifests/resource-names.ts';
import { quote } from '../../core/base/spelling.ts';
import { isFields } from './document.ts';
import { nearMiss } from './spelling.ts';

/** Fields that decide placement. One that is indented wrongly would otherwise be ignored without a word. */
const HOMES: ReadonlyMap<string, string> = new Map(
  Object.entries({
    "the pod's spec": 'containers nodeSelector affinity tolerations topologySpreadConstraints priorityClassName',
    'a container': 'resources',
    resources: 'requests limits',
    affinity: 'nodeAffinity podAffinity podAntiAffinity',
    "the workload's spec": 'replicas',
  }).flatMap(([home, names]) => names.split(' ').map((name) => [name, home] as const)),
);

/** An object that may have more fields than tenon reads, unless one looks like a slip for a field that it does read. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape, fixForOthers?: string) {
  const known = Object.keys(shape);
  const fixes = new Map<string, string | undefined>(known.map((key) => [key, undefined]));
  return z.looseObject(shape).superRefine(
    (value, context) => {
      for (const key of Object.keys(value)) {
        if (!fixes.has(key)) fixes.set(key, fixForSlip(key, known) ?? fixForOthers);
        const fix = fixes.get(key);
        if (fix)
          context.addIssue({
            code: 'custom',
            path: [key],
            message: `there is no field ${quote(key)} here.`,
            params: { fix },
          });
      }
    },
    // A slip is often why another field is missing, so it is looked for even then.
    { when: ({ value }) => isFields(value) },
  );
}

/** An object whose every field is read, so that any other is a mistake. */
export function only<Shape extends z.ZodRawShape>(shape: Shape) {
  return fields(shape, `move it under one of ${Object.keys(shape).join(', ')}.`).optional();
}

function fixForSlip(key: string, known: readonly string[]): string | undefined {
  const meant = nearMiss(key, known);
  if (meant) return `did you mean "${meant}"?`;
  return HOMES.has(key) ? `check the indentation: it belongs in ${HOMES.get(key)}.` : undefined;
}

function valueLike<T>(test: (value: unknown) => boolean, expected: string) {
  return z.custom<T>(test, {
    error: ({ input }) => `${quote(input)} is not valid here.`,
    params: { fix: `write ${expected}.` },
    abort: false,
  });
}

export const text = z.string().optional();
export const list = <Item extends z.ZodType>(item: Item) => z.array(item).optional();
export const count = z.int().min(0);
export const labels = z.record(z.string(), z.string()).optional();
export const time = valueLike<string>(
  (value) => typeof value === 'string' && !Number.isNaN(Date.parse(value)),
  'a time such as 2026-01-31T09:00:00Z',
).optional();
export const countOrPercent = valueLike<string | number>(
  (value) => (typeof value === 'string' ? /^(100|\d\d?)%$/.test(value) : count.safeParse(value).success),
  'a whole number without quotes, or a percentage such as 25%',
).optional();

const quantity = valueLike<string | number>(
  (value) => (typeof value === 'string' || typeof value === 'number') && (parseQuantity(value) ?? -1) >= 0,
  'a quantity such as 2, 500m, 512Mi or 1.5Gi',
);
export const resourceList = z.record(z.string(), quantity).optional();

/** What a container asks for. The API server refuses a name without a domain that is not one of its own. */
export const containerResources = resourceList.superRefine((amounts = {}, context) => {
  for (const name of Object.keys(amounts)) {
    const fix = fixForResourceName(name);
    if (!fix) continue;
    context.addIssue({
      code: 'custom',
      path: [name],
      message: `there is no resource ${quote(name)}.`,
      params: { fix },
    });
  }
});

const metadataFields = {
  namespace: text,
  uid: text,
  labels,
  annotations: labels,
  creationTimestamp: time,
  deletionTimestamp: time,
  finalizers: list(z.string()),
  ownerReferences: list(z.looseObject({ kind: z.string(), name: z.string(), controller: z.boolean().optional() })),
};
export const metadata = fields({ name: text, ...metadataFields });
export const namedMetadata = fields({ name: z.string().min(1).max(253), ...metadataFields });

export const conditions = list(
  z.looseObject({ type: z.string(), status: z.string(), reason: text, lastTransitionTime: time }),
);

function requirements<const Operators extends readonly string[]>(operators: Operators) {
  const requirement = fields({ key: z.string(), operator: z.enum(operators), values: list(z.string()) });
  return list(
    requirement.refine(
      ({ operator, values = [] }) => operator === 'Exists' || operator === 'DoesNotExist' || values.length > 0,
      {
        path: ['values'],
        error: 'this operator needs a value.',
        params: { fix: 'list the values, or use Exists or DoesNotExist.' },
      },
    ),
  );
}

const nodeRequirements = requirements(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt']);
export const nodeTerm = only({ matchExpressions: nodeRequirements, matchFields: nodeRequirements }).unwrap();
export const nodeSelector = fields({ nodeSelectorTerms: z.array(nodeTerm) }).optional();

/** Labels written straight under a selector would leave it matching every pod. */
export const labelSelector = only({
  matchLabels: labels,
  matchExpressions: requirements(['In', 'NotIn', 'Exists', 'DoesNotExist']),
});
