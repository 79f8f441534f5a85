/** Whether tenon acts in the cluster, or only watches it. */

export interface Ownership {
  readonly mode: 'active' | 'shadow';
  readonly cause: string;
  readonly since: number;
  /** In shadow mode: tenon still has claims, taints or moves to give up. See hand-back.ts. */
  readonly handingBack?: boolean;
  /** In shadow mode: tenon was active until Karpenter started. Read it with `hasYielded`. */
  readonly yielded?: boolean;
  /** While active: some of the NodeClaims that Karpenter left are still to be adopted. See resume.ts. */
  readonly adopting?: boolean;
  readonly revision: number;
}

/**
 * Whether shadow mode ends by itself once Karpenter is gone. An item without the field says so by its history: only the
 * first revision is that of a new tenon, and only `tenon release` gives a cause that does not name Karpenter's object.
 */
export function hasYielded({ mode, yielded, cause, revision }: Ownership): boolean {
  return mode === 'shadow' && (yielded ?? (revision > 1 && cause.startsWith("Karpenter's ")));
}
