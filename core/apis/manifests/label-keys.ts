/** Which label keys a manifest may set or require. */

import { closestWord, quote } from '../../base/spelling.ts';
import { LABEL, WELL_KNOWN_LABELS } from '../kubernetes/names.ts';
import { labelKey } from './fields.ts';
import type { Problem } from './reading.ts';
import type { Rule } from './rules.ts';

const RESERVED_DOMAIN = /^([^/]*[.])?karpenter[.](sh|k8s[.]aws)[/]/;
const RESERVED_MESSAGE = 'a label key is reserved. Fix: check its spelling, or use a domain of your own.';

/** The keys under Karpenter's domains that a NodePool may use. */
export const POOL_KEYS: readonly string[] = [...WELL_KNOWN_LABELS].filter(
  (key) => RESERVED_DOMAIN.test(key) && key !== LABEL.nodePool,
);
/** NodeClaims and NodeOverlays may also name the pool and the class. */
export const NODE_KEYS: readonly string[] = [...POOL_KEYS, LABEL.nodePool, LABEL.nodeClass];

export function unrestrictedKey(allowed: readonly string[]): Rule<string> {
  return {
    problems: (key) => restrictionsOn(key, allowed),
    cel: { rule: celAllows('self', allowed), message: RESERVED_MESSAGE },
  };
}

/** For the labels of a NodePool's template. */
export const poolLabelKeys: Rule<Record<string, string>> = {
  reads: [],
  problems: (labels) =>
    Object.keys(labels).flatMap((key) =>
      [...syntaxOf(key), ...restrictionsOn(key, POOL_KEYS)].map((problem) => ({ ...problem, path: [key] })),
    ),
  cel: { rule: `self.all(k, ${celAllows('k', POOL_KEYS)})`, message: RESERVED_MESSAGE },
};

function celAllows(key: string, allowed: readonly string[]): string {
  const outsideDomain = `!${key}.matches('${RESERVED_DOMAIN.source}')`;
  return `${key} != '${LABEL.hostname}' && (${outsideDomain} || ${key} in ${JSON.stringify(allowed)})`;
}

function syntaxOf(key: string): Problem[] {
  if (labelKey.safeParse(key).success) return [];
  return [
    { path: [], cause: `${quote(key)} is not a valid key.`, fix: 'use a form such as team or example.com/team.' },
  ];
}

function restrictionsOn(key: string, allowed: readonly string[]): Problem[] {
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
