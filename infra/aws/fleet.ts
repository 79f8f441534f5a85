import {
  CreateLaunchTemplateCommand,
  CreateTagsCommand,
  DeleteLaunchTemplateCommand,
  DescribeInstanceStatusCommand,
  DescribeInstancesCommand,
  type DescribeInstancesCommandInput,
  DescribeLaunchTemplatesCommand,
  type EC2Client,
  type Instance as Ec2Instance,
  type InstanceStatus,
  TerminateInstancesCommand,
} from '@aws-sdk/client-ec2';
import { ServiceError } from '../../core/base/errors.ts';
import { toTagList } from '../../core/decide/launch/tags.ts';
import type { Instance, InstanceTrouble, StateReason } from '../../core/model/ec2.ts';
import type { Fleet } from '../../core/ports/fleet.ts';
import { createFleet, tagSpecifications } from './create-fleet.ts';
import { within } from './deadline.ts';
import { filtersOf } from './ec2-filters.ts';
import { allowing } from './expected-errors.ts';
import { readPages } from './pages.ts';

const TIME_LIMIT_MS = 10_000;
const NO_SUCH_INSTANCE = ['InvalidInstanceID.NotFound'];
/** An event stays listed for up to a week after it is over, and only its description says so. */
const FINISHED_EVENT = /^\[(Completed|Cancell?ed)\]/;

/** The client may retry as usual: CreateFleet turns that off for itself. */
export function ec2Fleet(ec2: EC2Client): Fleet {
  const describe = (input: DescribeInstancesCommandInput) =>
    readPages(
      (NextToken, options) => ec2.send(new DescribeInstancesCommand({ ...input, NextToken }), options),
      ({ Reservations = [] }) => Reservations.flatMap(({ Instances = [] }) => Instances.map(toInstance)),
    );

  const describeInstance = async (id: string) =>
    (await allowing(NO_SUCH_INSTANCE, describe({ InstanceIds: [id] })))?.[0];

  return {
    createFleet: (request) => createFleet(ec2, request),

    describeInstance,

    listInstances: (tags) => describe({ Filters: filtersOf(tags), MaxResults: 1000 }),

    listInstanceTroubles: () =>
      readPages(
        (NextToken, options) => ec2.send(new DescribeInstanceStatusCommand({ MaxResults: 1000, NextToken }), options),
        ({ InstanceStatuses = [] }) => InstanceStatuses.flatMap(toTrouble),
      ),

    async terminateInstance(id) {
      const command = new TerminateInstancesCommand({ InstanceIds: [id] });
      const call = within(TIME_LIMIT_MS, (options) => ec2.send(command, options));
      try {
        const reply = await allowing(NO_SUCH_INSTANCE, call);
        return reply ? (reply.TerminatingInstances?.[0]?.CurrentState?.Name ?? 'shutting-down') : 'unknown';
      } catch (error) {
        // The policy allows this by tag, and an instance that EC2 does not know has none: it is denied, not missing.
        const isDenied = error instanceof ServiceError && error.code === 'UnauthorizedOperation';
        if (isDenied && !(await describeInstance(id))) return 'unknown';
        throw error;
      }
    },

    async tagInstance(id, tags) {
      const command = new CreateTagsCommand({ Resources: [id], Tags: toTagList(tags) });
      await within(TIME_LIMIT_MS, (options) => ec2.send(command, options));
    },

    async createLaunchTemplate({ name, data, tags }) {
      const command = new CreateLaunchTemplateCommand({
        LaunchTemplateName: name,
        LaunchTemplateData: data,
        TagSpecifications: tagSpecifications(['launch-template'], tags),
      });
      await allowing(
        ['InvalidLaunchTemplateName.AlreadyExistsException'],
        within(TIME_LIMIT_MS, (options) => ec2.send(command, options)),
      );
    },

    listLaunchTemplates: (tags) =>
      readPages(
        (NextToken, options) =>
          ec2.send(
            new DescribeLaunchTemplatesCommand({ Filters: filtersOf(tags), MaxResults: 200, NextToken }),
            options,
          ),
        ({ LaunchTemplates = [] }) =>
          LaunchTemplates.map(({ LaunchTemplateName: name = '', CreateTime }) => ({
            name,
            createdAt: timeOf(CreateTime),
          })),
      ),

    async deleteLaunchTemplate(name) {
      const command = new DeleteLaunchTemplateCommand({ LaunchTemplateName: name });
      await allowing(
        ['InvalidLaunchTemplateName.NotFoundException'],
        within(TIME_LIMIT_MS, (options) => ec2.send(command, options)),
      );
    },
  };
}

function toInstance(instance: Ec2Instance): Instance {
  // The instance's own list may take in the groups of interfaces that the CNI adds later, which would look like drift.
  const primary = instance.NetworkInterfaces?.find(
    ({ Attachment }) => Attachment?.DeviceIndex === 0 && !Attachment.NetworkCardIndex,
  );
  const groups = primary?.Groups?.length ? primary.Groups : (instance.SecurityGroups ?? []);
  return {
    id: instance.InstanceId ?? '',
    state: instance.State?.Name ?? 'pending',
    stateReason: toStateReason(instance),
    instanceType: instance.InstanceType ?? '',
    zone: instance.Placement?.AvailabilityZone ?? '',
    spot: instance.InstanceLifecycle === 'spot',
    imageId: instance.ImageId ?? '',
    subnetId: instance.SubnetId,
    securityGroupIds: groups.flatMap(({ GroupId }) => GroupId ?? []),
    reservationId: instance.CapacityReservationId,
    reservationsOnly:
      instance.CapacityReservationSpecification?.CapacityReservationPreference === 'capacity-reservations-only' ||
      undefined,
    partitionNumber: instance.Placement?.PartitionNumber,
    instanceProfile: instance.IamInstanceProfile?.Arn?.split('/').at(-1),
    launchedAt: timeOf(instance.LaunchTime),
    tags: Object.fromEntries((instance.Tags ?? []).map(({ Key = '', Value = '' }) => [Key, Value])),
  };
}

function toStateReason({ StateReason: reason }: Ec2Instance): StateReason | undefined {
  return reason?.Code ? { code: reason.Code, message: reason.Message ?? '' } : undefined;
}

function toTrouble({
  InstanceId: instanceId,
  InstanceStatus,
  SystemStatus,
  Events = [],
}: InstanceStatus): InstanceTrouble[] {
  const checks = [...(InstanceStatus?.Details ?? []), ...(SystemStatus?.Details ?? [])];
  const failingSince = checks
    .filter(({ Status }) => Status === 'failed')
    .map(({ ImpairedSince }) => timeOf(ImpairedSince));
  const scheduledEvents = Events.filter(({ Description = '' }) => !FINISHED_EVENT.test(Description)).flatMap(
    ({ Code }) => Code ?? [],
  );
  if (!instanceId || failingSince.length + scheduledEvents.length === 0) return [];
  return [
    { instanceId, impairedSince: failingSince.length > 0 ? Math.min(...failingSince) : undefined, scheduledEvents },
  ];
}

/** What has no time counts as new, since age is only ever a reason to remove something. */
function timeOf(date: Date | undefined): number {
  return date?.getTime() ?? Date.now();
}
