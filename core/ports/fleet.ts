/** Launching and terminating instances. */

import type {
  FleetReply,
  FleetRequest,
  Instance,
  InstanceState,
  InstanceTrouble,
  LaunchTemplate,
  Tags,
} from '../model/ec2.ts';

export interface Fleet {
  /** Makes one attempt. If it throws, an instance may have been launched. */
  createFleet(request: FleetRequest): Promise<FleetReply>;
  /** Undefined if EC2 does not know it: gone for good, or launched too lately to be listed. */
  describeInstance(id: string): Promise<Instance | undefined>;
  /** Instances in any state that have all these tags. A new one may be missing for minutes. */
  listInstances(tags: Tags): Promise<Instance[]>;
  listInstanceTroubles(): Promise<InstanceTrouble[]>;
  /** Gives the state that the instance is now in, or `unknown` if EC2 does not know it. */
  terminateInstance(id: string): Promise<InstanceState | 'unknown'>;
  tagInstance(id: string, tags: Tags): Promise<void>;
  /** Succeeds too if a template of that name exists. */
  createLaunchTemplate(template: LaunchTemplate): Promise<void>;
  listLaunchTemplates(tags: Tags): Promise<{ readonly name: string; readonly createdAt: number }[]>;
  /** Succeeds too if it is gone. */
  deleteLaunchTemplate(name: string): Promise<void>;
}
