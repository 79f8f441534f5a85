/** Whether tenon acts in the cluster, or only watches it. */

export interface Ownership {
  readonly mode: 'active' | 'shadow';
  readonly cause: string;
  readonly since: number;
  /** In shadow mode: tenon still has claims, taints or moves to give up. See controllers/ownership/hand-back.ts. */
  readonly handingBack?: boolean;
  /** In shadow mode: tenon was active until Karpenter started. */
  readonly yielded: boolean;
  /** While active: some of the NodeClaims that Karpenter left are still to be adopted. See controllers/ownership/resume.ts. */
  readonly adopting?: boolean;
  readonly revision: number;
}

/** Whether shadow mode ends by itself once Karpenter is gone. */
export function hasYielded({ mode, yielded }: Ownership): boolean {
  return mode === 'shadow' && yielded;
}
