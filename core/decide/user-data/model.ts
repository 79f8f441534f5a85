import type { Labels, Taint } from '../../apis/kubernetes/objects.ts';
import type { Kubelet } from '../../apis/manifests/node-class-kubelet.ts';
import type { ClusterAccess } from '../../model/resolved-class.ts';

/** Of YAML or TOML. Far past any real settings, and far short of what overflows a parser's stack. */
export const MAX_NESTING = 64;

/** What every family needs in order to join a node to the cluster. */
export interface Bootstrap {
  readonly access: ClusterAccess;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  /** The class's settings, with `maxPods` and `clusterDNS` worked out where it gives none. */
  readonly kubelet: Kubelet & { readonly maxPods: number };
  readonly raid0: boolean;
  readonly imageName: string;
  /** The class's `userData`. */
  readonly custom: string;
}

/** A node could not start from this user data. The reason is fit for a condition. */
export class UserDataError extends Error {
  override readonly name = 'UserDataError';
  readonly reason: string;

  constructor(reason: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
  }
}
