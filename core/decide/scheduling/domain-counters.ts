/**
 * Spread and affinity rules over domains wider than a node, such as zones. A new node that takes a pod which they
 * concern is pinned to one domain.
 */

import type { Host } from './hosts.ts';
import type { DomainSplit, OfferSet } from './offer-sets.ts';

/** Counts the pods that one selector matches, in each domain of one topology key. */
export interface DomainCounter {
  readonly topologyKey: string;
  readonly split: DomainSplit;
  readonly domainOf: (host: Host) => string | undefined;
  /** For a spread, this also holds the domains that have no such pod, whether or not they have a node yet. */
  readonly counts: Map<string, number>;
  /** Domains closed to these pods, because a pod there has a required anti-affinity that selects them. */
  readonly forbidden: Set<string>;
}

export type DomainRule = {
  readonly counter: DomainCounter;
  /** Names the constraint, for explanations. */
  readonly description: string;
} & (
  | { readonly kind: 'spread'; readonly maxSkew: number; readonly minDomains: number; readonly selectsItself: boolean }
  | { readonly kind: 'affinity'; readonly mayStart: () => boolean }
  | { readonly kind: 'anti-affinity'; readonly soft: boolean }
  | { readonly kind: 'existing-anti-affinity' }
);

type DomainTest = (domain: string | undefined) => boolean;

/** Which domains the rule allows the next pod, as the counts stand now. */
export function testOf(rule: DomainRule): DomainTest {
  const { counts, forbidden } = rule.counter;
  switch (rule.kind) {
    case 'spread': {
      const lowest = counts.size < rule.minDomains ? 0 : Math.min(...counts.values());
      const most = lowest + rule.maxSkew - (rule.selectsItself ? 1 : 0);
      return (domain) => domain !== undefined && (counts.get(domain) ?? 0) <= most;
    }
    case 'affinity':
      return (domain) => domain !== undefined && (counts.has(domain) || rule.mayStart());
    case 'anti-affinity':
      return (domain) => domain === undefined || !counts.has(domain);
    case 'existing-anti-affinity':
      return (domain) => domain === undefined || !forbidden.has(domain);
  }
}

export function offersPassing(offers: OfferSet, { split }: DomainCounter, test: DomainTest): OfferSet {
  let passing = offers;
  for (const [domain, members] of split.setByDomain) if (!test(domain)) passing = passing.without(members);
  return passing;
}

export function countIn({ counts }: DomainCounter, domain: string | undefined): void {
  if (domain !== undefined) counts.set(domain, (counts.get(domain) ?? 0) + 1);
}

export function forbid({ forbidden }: DomainCounter, domain: string | undefined): void {
  if (domain !== undefined) forbidden.add(domain);
}
