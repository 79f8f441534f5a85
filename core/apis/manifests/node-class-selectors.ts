/** How an EC2NodeClass names things in the account. Any term may match, and within a term every field must. */

import * as z from 'zod';
import { boundedMap, countSet } from './fields.ts';
import { matching, must, type Rule, withRules } from './rules.ts';
import { hints } from './tidy.ts';

const MAX_TERMS = 30;
const ACCOUNT_ID = /^\d{12}$/;
/** Unquoted, an account ID loses its leading zeros. */
const WHOLE_ACCOUNT_ID = { unquoted: (value: number) => ACCOUNT_ID.test(String(value)) };

type Term = Record<string, unknown>;

const tags = withRules(boundedMap(z.string().min(1), 20), [
  must({
    holds: (wanted) => Object.keys(wanted).length > 0 && !('' in wanted),
    cel: "size(self) > 0 && !('' in self)",
    cause: 'tags needs at least one entry, and no empty key.',
    fix: 'name a tag, such as "karpenter.sh/discovery: my-cluster".',
  }),
])
  .optional()
  .describe('Tags that must all match. The value "*" matches any.');

function idOf(prefix: string) {
  return matching(
    new RegExp(`^${prefix}-[0-9a-z]+`),
    'an ID of this kind',
    `write it as ${prefix}-0123456789abcdef0.`,
  ).optional();
}

function needsOneOf(...fields: string[]): Rule<Term> {
  return must({
    reads: [],
    holds: (term) => fields.some((field) => term[field] !== undefined),
    cel: anySet('self', fields),
    cause: 'this term does not say what to select.',
    fix: `set one of ${fields.join(', ')}.`,
  });
}

function standsAlone(field: string, others: string[]): Rule<Term> {
  return must({
    reads: [],
    holds: (term) => !isMixed(term, field, others),
    cel: `!has(self.${field}) || !(${anySet('self', others)})`,
    at: field,
    ...mixedAdvice(field, others),
  });
}

/** Karpenter refuses these lists only when every term is mixed, so manifests with some mixed terms are in use. */
function standsAloneSomewhere(field: string, others: string[]): Rule<Term[]> {
  return must({
    holds: (terms) => terms.length === 0 || terms.some((term) => !isMixed(term, field, others)),
    cel: `size(self) == 0 || self.exists(t, !has(t.${field}) || !(${anySet('t', others)}))`,
    ...mixedAdvice(field, others),
  });
}

function isMixed(term: Term, field: string, others: string[]): boolean {
  return term[field] !== undefined && others.some((other) => term[other] !== undefined);
}

function mixedAdvice(field: string, others: string[]): { cause: string; fix: string } {
  return {
    cause: `${field} cannot share a term with ${others.join(' or ')}.`,
    fix: `give ${field} a term of its own.`,
  };
}

function anySet(term: string, fields: string[]): string {
  return fields.map((field) => `has(${term}.${field})`).join(' || ');
}

const amiTerm = z.object({
  alias: matching(
    /^((al2|al2023|bottlerocket)@.+|windows(2019|2022|2025)@latest)$/,
    'an image alias',
    'write al2023, al2 or bottlerocket, then @ and a version or latest. windows2019, windows2022 and windows2025 take only @latest.',
  )
    .max(30)
    .optional()
    .describe('An EKS-optimized image, as family@version. With @latest, each new release drifts the nodes.'),
  id: idOf('ami'),
  name: z.string().optional().describe('An image name, in which "*" matches anything.'),
  owner: z.string().register(hints, WHOLE_ACCOUNT_ID).optional().describe('An account ID, "self" or "amazon".'),
  tags,
  ssmParameter: z.string().optional().describe('An SSM parameter that holds an image ID.'),
});

export const amiSelectorTerms = withRules(
  z
    .array(
      withRules(amiTerm, [
        needsOneOf('alias', 'id', 'name', 'tags', 'ssmParameter'),
        standsAlone('id', ['name', 'owner', 'tags']),
        standsAlone('alias', ['id', 'name', 'owner', 'tags']),
      ]),
    )
    .min(1)
    .max(MAX_TERMS),
  [
    must({
      holds: (terms) => terms.length === 1 || terms.every(({ alias }) => alias === undefined),
      cel: 'size(self) == 1 || self.all(t, !has(t.alias))',
      cause: 'an alias must be the only term.',
      fix: 'remove the other terms, or select every image by id, name or tags.',
    }),
  ],
).describe('The images to boot.');

const subnetTerm = withRules(z.object({ id: idOf('subnet'), tags }), [needsOneOf('id', 'tags')]);

export const subnetSelectorTerms = withRules(z.array(subnetTerm).min(1).max(MAX_TERMS), [
  standsAloneSomewhere('id', ['tags']),
]).describe('The subnets to launch in.');

const securityGroupTerm = withRules(z.object({ id: idOf('sg'), name: z.string().optional(), tags }), [
  needsOneOf('id', 'name', 'tags'),
]);

export const securityGroupSelectorTerms = withRules(z.array(securityGroupTerm).min(1).max(MAX_TERMS), [
  standsAloneSomewhere('id', ['name', 'tags']),
  standsAloneSomewhere('name', ['tags']),
]).describe('The security groups. A node gets all that match.');

const reservationTerm = withRules(
  z.object({
    id: idOf('cr'),
    tags,
    ownerID: matching(ACCOUNT_ID, 'an account ID', 'write its 12 digits in quotes.')
      .register(hints, WHOLE_ACCOUNT_ID)
      .optional(),
    instanceMatchCriteria: z.enum(['open', 'targeted']).optional(),
  }),
  [needsOneOf('id', 'tags', 'instanceMatchCriteria')],
);

export const capacityReservationSelectorTerms = withRules(z.array(reservationTerm).max(MAX_TERMS), [
  standsAloneSomewhere('id', ['tags', 'ownerID', 'instanceMatchCriteria']),
]).describe('The capacity reservations that nodes may use.');

export const placementGroupSelector = withRules(z.object({ name: z.string().min(1).optional(), id: idOf('pg') }), [
  must({
    reads: [],
    holds: ({ name, id }) => countSet(name, id) === 1,
    cel: 'has(self.name) != has(self.id)',
    cause: 'a placement group is selected by either its name or its ID.',
    fix: 'set exactly one of name and id.',
  }),
]).describe('The placement group to launch into.');
