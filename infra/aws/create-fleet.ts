/** The CreateFleet call: its input from a stored request, and its reply. */

import {
  type _InstanceType,
  CreateFleetCommand,
  type CreateFleetCommandInput,
  type CreateFleetCommandOutput,
  type EC2Client,
  EC2ServiceException,
  type ResourceType,
  type TagSpecification,
} from '@aws-sdk/client-ec2';
import { ServiceError } from '../../core/base/errors.ts';
import { toTagList } from '../../core/decide/launch/tags.ts';
import type { FleetInstance, FleetReply, FleetRequest, Tags } from '../../core/model/ec2.ts';
import { within } from './deadline.ts';

const TIME_LIMIT_MS = 25_000;
const REQUEST_TIMEOUT_STATUS = 408;
/** EC2 sends these with a 5xx status, though they are as definite as any 4xx. */
const DEFINITE_SERVER_ERRORS = ['RequestLimitExceeded', 'InsufficientInstanceCapacity'];

export async function createFleet(ec2: EC2Client, request: FleetRequest): Promise<FleetReply> {
  const command = new CreateFleetCommand(fleetInput(request));
  // Takes the place of the client's retries. After a hidden retry, a refusal would not mean that nothing was launched.
  command.middlewareStack.add((next) => next, {
    name: 'retryMiddleware',
    step: 'finalizeRequest',
    priority: 'high',
    override: true,
  });
  try {
    // The client's own timeout is for one attempt of several. This is the only one, so it gets the whole time.
    const send = (options: object) => ec2.send(command, { ...options, requestTimeout: TIME_LIMIT_MS });
    return toReply(await within(TIME_LIMIT_MS, send));
  } catch (error) {
    if (isRefusal(error)) return { kind: 'refused', code: error.code, message: error.message };
    throw error;
  }
}

/** Whether EC2 itself answered, and said that it did nothing. */
export function isRefusal(error: unknown): error is ServiceError {
  if (!(error instanceof ServiceError && error.cause instanceof EC2ServiceException)) return false;
  const status = error.cause.$metadata.httpStatusCode ?? 0;
  return (
    (status >= 400 && status < 500 && status !== REQUEST_TIMEOUT_STATUS) || DEFINITE_SERVER_ERRORS.includes(error.code)
  );
}

export function fleetInput(request: FleetRequest): CreateFleetCommandInput {
  const ranks = priorityRanks(request);
  return {
    Type: 'instant',
    ClientToken: request.clientToken,
    Context: request.context,
    TargetCapacitySpecification: { TotalTargetCapacity: 1, DefaultTargetCapacityType: request.market },
    ...marketOptions(request),
    LaunchTemplateConfigs: request.templates.map(({ name, overrides }) => ({
      LaunchTemplateSpecification: { LaunchTemplateName: name, Version: '$Latest' },
      Overrides: overrides.map(({ instanceType, zone, subnetId, imageId, priority }) => ({
        // EC2 sells types that are newer than the SDK's list.
        InstanceType: instanceType as _InstanceType,
        AvailabilityZone: zone,
        SubnetId: subnetId,
        ImageId: imageId,
        Priority: ranks.get(priority),
      })),
    })),
    TagSpecifications: tagSpecifications(['instance', 'volume', 'fleet'], request.tags),
  };
}

/** A request's priorities are prices, most of them below 1, and EC2 documents only whole numbers from 0 as valid. */
function priorityRanks({ templates }: FleetRequest): Map<number, number> {
  const priorities = new Set(templates.flatMap(({ overrides }) => overrides.map(({ priority }) => priority)));
  return new Map([...priorities].sort((a, b) => a - b).map((priority, rank) => [priority, rank]));
}

export function tagSpecifications(types: readonly ResourceType[], tags: Tags): TagSpecification[] {
  return types.map((ResourceType) => ({ ResourceType, Tags: toTagList(tags) }));
}

function marketOptions({ market, strategy }: FleetRequest): Partial<CreateFleetCommandInput> {
  if (market === 'reserved-capacity') {
    return { ReservedCapacityOptions: { ReservationTypes: ['interruptible-capacity-reservation'] } };
  }
  if (strategy === 'lowest-price' || strategy === 'prioritized')
    return { OnDemandOptions: { AllocationStrategy: strategy } };
  return strategy ? { SpotOptions: { AllocationStrategy: strategy } } : {};
}

function toReply({ Instances = [], Errors = [] }: CreateFleetCommandOutput): FleetReply {
  const [instance] = Instances.flatMap((entry) => {
    const override = entry.LaunchTemplateAndOverrides?.Overrides;
    return (entry.InstanceIds ?? []).map(
      (id): FleetInstance => ({
        id,
        instanceType: entry.InstanceType ?? override?.InstanceType ?? '',
        zone: entry.AvailabilityZone ?? override?.AvailabilityZone,
        subnetId: entry.SubnetId ?? override?.SubnetId,
      }),
    );
  });
  const errors = Errors.map(({ ErrorCode = '', ErrorMessage = '', LaunchTemplateAndOverrides }) => ({
    code: ErrorCode,
    message: ErrorMessage,
    instanceType: LaunchTemplateAndOverrides?.Overrides?.InstanceType,
    zone: LaunchTemplateAndOverrides?.Overrides?.AvailabilityZone,
    subnetId: LaunchTemplateAndOverrides?.Overrides?.SubnetId,
  }));
  return { kind: 'answered', instance, errors };
}
