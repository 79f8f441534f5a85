/** A lasting fault that needs an operator. */

import type { Cause } from './claim.ts';

/** There is one trouble for each reason and pool. One without a pool concerns the whole deployment. */
export interface TroubleId {
  readonly reason: string;
  readonly nodePool?: string;
}

export interface TroubleReport extends Cause, TroubleId {
  /** What the operator should do, in lower case and without a full stop. */
  readonly fix: string;
}

export interface Trouble extends TroubleReport {
  readonly since: number;
  readonly until: number;
}

export function describeTrouble({ nodePool, message, fix }: TroubleReport): string {
  return `${nodePool ? `NodePool ${nodePool}: ` : ''}${message} Fix: ${fix}.`;
}
