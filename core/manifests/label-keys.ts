/** Which label keys a manifest may set or require. */

import { LABEL, WELL_KNOWN_LABELS } from '../kubernetes/names.ts';
import { labelKey } from './fields.ts';
import type { Problem } from './reading.ts';
import type { Rule } from './rules.ts';
import { closestWord, quote } from './spelling.ts';

const RESERVED_DOMAIN = /^([^/]*[.])?karpenter[.](sh|k8s[.]aws)[/]/;
const MACHINE_KEYS = [...WELL_KNOWN_LABELS].filter((key) => RESERVED_DOMAIN.test(key) && key !== LABEL.nodePool);

/** The keys under Karpenter's domains that a NodePool may use. */
export const POOL_KEYS: readonly string[] = MACHINE_KEYS;
/** NodeClaims and NodeOverlays may also name the pool and the class. */
export const NODE_KEYS: readonly string[] = [...MACHINE_KEYS, LABEL.nodePool, LABEL.nodeClass];

export function unrestrictedKey(allowed: readonly string[]): Rule<string> {
  return {
    problems: (key) => restrictionsOn(key, allowed),
    cel: {
      rule: `self != '${LABEL.hostname}' && (!self.matches('${RESERVED_DOMAIN.source}') || self in ${JSON.stringify(allowed)})`,
      message: 'this key is reserved. Fix: check its spelling, or use a domain of your own.',
    },
  };
}

/** For a map whose keys are label keys. */
export function validKeys(restrictions: (key: string) => Problem[] = () => []): Rule<Record<string, unknown>> {
  const syntax = (key: string): Problem[] =>
    labelKey.safeParse(key).success
      ? []
      : [{ path: [], cause: `${quote(key)} is not a valid key.`, fix: 'use a form such as team or example.com/team.' }];
  return {
    reads: [],
    problems: (map) =>
      Object.keys(map).flatMap((key) =>
        [...syntax(key), ...restrictions(key)].map((found) => ({ ...found, path: [key] })),
      ),
  };
}

export function restrictionsOn(key: string, allowed: readonly string[]): Problem[] {
  if (allowed.includes(key)) return [];
  if (key === LABEL.hostname || key === LABEL.nodePool || key === LABEL.nodeClass) {
    return [{ path: [], cause: `${key} is set on each node automatically.`, fix: 'remove it.' }];
  }
  if (!RESERVED_DOMAIN.test(key)) return [];
  const meant = closestWord(key, allowed);
  return [
    {
      path: [],
      cause: `${quote(key)} is in a reserved domain, and is not one of its well-known labels.`,
      fix: meant ? `did you mean "${meant}"?` : 'use a domain of your own, as in example.com/team.',
    },
  ];
}
