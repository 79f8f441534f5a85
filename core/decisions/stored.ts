/** A decision as the bucket holds it. The snapshot and the catalog are large, so it names them and their digests. */

import type { DisruptionFacts } from '../disruption/facts.ts';
import type { Resources } from '../kubernetes/resources.ts';
import type { ResolvedClass } from '../launch/class-store.ts';
import type { Doubts } from '../provisioning/doubts.ts';
import type { Facts } from '../provisioning/facts.ts';
import type { Step } from './outcome.ts';

export const DECISION_FORMAT = 1;
export const DECISION_ID = /^\d{8}T\d{6}Z-[a-z]+-[0-9a-f]+$/;

/** All that each kind of decision reads. */
export type Question =
  | { readonly kind: 'provision'; readonly facts: Facts; readonly doubts: Doubts }
  | { readonly kind: 'disrupt' | 'scale'; readonly facts: DisruptionFacts };

export interface StoredFile {
  readonly key: string;
  readonly digest?: string;
}

export interface StoredDecision {
  readonly format: typeof DECISION_FORMAT;
  readonly kind: Question['kind'];
  readonly snapshot: StoredFile & { readonly currentAt: number };
  readonly catalog: StoredFile;
  readonly usage: readonly (readonly [string, Resources])[];
  readonly classes: readonly (readonly [string, ResolvedClass])[];
  /** The rest of the facts, which are plain JSON. */
  readonly facts: Omit<Question['facts'], 'snapshot' | 'catalog' | 'usage' | 'classes'>;
  readonly doubts?: Doubts;
  readonly steps: readonly Step[];
}

export function decisionKey(id: string): string {
  return `decisions/${id}.json`;
}
