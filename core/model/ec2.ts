/** Instances, launch templates and fleet requests, as EC2 has them. */

export type Tags = Readonly<Record<string, string>>;

export type InstanceState = 'pending' | 'running' | 'stopping' | 'stopped' | 'shutting-down' | 'terminated';

/** Why EC2 stopped or terminated an instance, such as `Client.InvalidKMSKey.InvalidState`. */
export interface StateReason {
  readonly code: string;
  readonly message: string;
}

export interface Instance {
  readonly id: string;
  readonly state: InstanceState;
  readonly stateReason?: StateReason;
  readonly instanceType: string;
  readonly zone: string;
  readonly spot: boolean;
  readonly imageId: string;
  readonly subnetId?: string;
  readonly securityGroupIds: readonly string[];
  /** The capacity reservation that it runs in, even if it only happened to match an open one. */
  readonly reservationId?: string;
  /** It was launched with the preference `capacity-reservations-only`. */
  readonly reservationsOnly?: boolean;
  readonly partitionNumber?: number;
  /** The name of its instance profile. */
  readonly instanceProfile?: string;
  readonly launchedAt: number;
  readonly tags: Tags;
}

/** `data` is EC2's `RequestLaunchTemplateData`, with its field names. The name is a digest of the rest. */
export interface LaunchTemplate {
  readonly name: string;
  readonly data: Readonly<Record<string, unknown>>;
  readonly tags: Tags;
}

export interface FleetOverride {
  readonly instanceType: string;
  readonly zone: string;
  readonly subnetId: string;
  readonly imageId: string;
  /** Lower is tried first, under the two prioritized strategies. */
  readonly priority: number;
  /** What it draws from a quota. It is not sent. */
  readonly vcpus?: number;
  /** The reservation that its template targets. It is not sent, but tells what the reply is about. */
  readonly reservationId?: string;
}

/** An instant fleet of one instance. It is stored before it is sent, so it alone must determine the call. */
export interface FleetRequest {
  readonly clientToken: string;
  readonly market: 'spot' | 'on-demand' | 'capacity-block' | 'reserved-capacity';
  readonly strategy?: 'price-capacity-optimized' | 'capacity-optimized-prioritized' | 'lowest-price' | 'prioritized';
  readonly templates: readonly { readonly name: string; readonly overrides: readonly FleetOverride[] }[];
  /** For the instance, its volumes and the fleet. */
  readonly tags: Tags;
  readonly context?: string;
  /** The group that its templates launch into. It is not sent, but tells what the reply is about. */
  readonly placementGroupId?: string;
}

/** One entry of the reply's `Errors`, with the override that it concerns. */
export interface FleetError {
  readonly code: string;
  readonly message: string;
  readonly instanceType?: string;
  readonly zone?: string;
  readonly subnetId?: string;
}

export interface FleetInstance {
  readonly id: string;
  readonly instanceType: string;
  /** EC2 repeats the override that it used, which may name only one of these two. */
  readonly zone?: string;
  readonly subnetId?: string;
}

export type FleetReply =
  /** HTTP 200. There may be an instance, errors, or both. */
  | { readonly kind: 'answered'; readonly instance?: FleetInstance; readonly errors: readonly FleetError[] }
  /** HTTP 4xx, or throttling: this call launched nothing, though an earlier one with its token may have. */
  | { readonly kind: 'refused'; readonly code: string; readonly message: string };

/** A failing status check or a scheduled event, from DescribeInstanceStatus. */
export interface InstanceTrouble {
  readonly instanceId: string;
  /** Since when an instance or system check has been failing. */
  readonly impairedSince?: number;
  /** Codes of scheduled events that are neither completed nor cancelled. */
  readonly scheduledEvents: readonly string[];
}
