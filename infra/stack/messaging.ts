/** The workers' queues, the EventBridge rules that feed two of them, and the bus that tenon publishes to. */

import { type Message, QUEUE_NAMES, type QueueName } from '../../events/messages.ts';
import { logicalId } from './names.ts';
import type { Parameters } from './parameters.ts';
import { arnOf, denyWithoutTls, policy, type Resource, type Resources, ref, type Statement } from './template.ts';

/**
 * A message only wakes a function to read the current state. One older than this has been overtaken by the scheduled
 * run.
 */
const WAKE_RETENTION_SECONDS = 3600;
const DEAD_LETTER_RETENTION_SECONDS = 14 * 86_400;

const TICK: Message = { type: 'SweepRequested' };

/** Only AWS can put an event with an `aws.` source on the default bus. */
const NOTICE_PATTERNS = {
  InterruptionNoticeRule: {
    source: ['aws.ec2'],
    'detail-type': [
      'EC2 Spot Instance Interruption Warning',
      'EC2 Instance Rebalance Recommendation',
      'EC2 Capacity Reservation Instance Interruption Warning',
    ],
  },
  StateChangeRule: {
    source: ['aws.ec2'],
    'detail-type': ['EC2 Instance State-change Notification'],
    detail: { state: ['stopping', 'stopped', 'shutting-down', 'terminated'] },
  },
  ScheduledChangeRule: {
    source: ['aws.health'],
    'detail-type': ['AWS Health Event'],
    detail: { service: ['EC2'], eventTypeCategory: ['scheduledChange'] },
  },
};

export interface QueueWiring {
  readonly workers: Readonly<Record<QueueName, { readonly visibilitySeconds: number }>>;
  readonly maxReceives: number;
}

export function messaging({ stackName }: Parameters, wiring: QueueWiring): Resources {
  const noticeRules = Object.entries(NOTICE_PATTERNS).map(([id, EventPattern]) => [
    id,
    {
      Type: 'AWS::Events::Rule',
      Properties: { EventPattern, Targets: [{ Id: 'queue', Arn: arnOf('InterruptionQueue') }] },
    },
  ]);
  return {
    ...Object.fromEntries(QUEUE_NAMES.flatMap((name) => Object.entries(queue(name, wiring)))),
    ...Object.fromEntries(noticeRules),
    SweepTickRule: {
      Type: 'AWS::Events::Rule',
      Properties: {
        ScheduleExpression: 'rate(1 minute)',
        Targets: [{ Id: 'queue', Arn: arnOf('SweepQueue'), Input: JSON.stringify(TICK) }],
      },
    },
    EventBus: { Type: 'AWS::Events::EventBus', Properties: { Name: stackName } },
  };
}

function queue(name: QueueName, { workers, maxReceives }: QueueWiring): Resources {
  const id = logicalId(name, 'Queue');
  const deadLetterId = logicalId(name, 'DeadLetterQueue');
  return {
    [id]: {
      Type: 'AWS::SQS::Queue',
      Properties: {
        VisibilityTimeout: workers[name].visibilitySeconds,
        MessageRetentionPeriod: WAKE_RETENTION_SECONDS,
        SqsManagedSseEnabled: true,
        RedrivePolicy: { deadLetterTargetArn: arnOf(deadLetterId), maxReceiveCount: maxReceives },
      },
    },
    [deadLetterId]: {
      Type: 'AWS::SQS::Queue',
      Properties: { MessageRetentionPeriod: DEAD_LETTER_RETENTION_SECONDS, SqsManagedSseEnabled: true },
    },
    [`${id}Policy`]: queuePolicy(id, senders(name)),
    [`${deadLetterId}Policy`]: queuePolicy(deadLetterId, []),
  };
}

function queuePolicy(id: string, statements: readonly Statement[]): Resource {
  const PolicyDocument = policy([denyWithoutTls('sqs', [arnOf(id)]), ...statements]);
  return { Type: 'AWS::SQS::QueuePolicy', Properties: { Queues: [ref(id)], PolicyDocument } };
}

function senders(name: QueueName): Statement[] {
  const send = { Action: ['sqs:SendMessage'], Resource: [arnOf(logicalId(name, 'Queue'))] };
  const fromRules = (ids: readonly string[]) => ({ 'aws:SourceArn': ids.map(arnOf) });
  const allowRules = (ids: readonly string[]): Statement => ({
    Effect: 'Allow',
    Principal: { Service: 'events.amazonaws.com' },
    ...send,
    Condition: { ArnEquals: fromRules(ids) },
  });
  if (name === 'sweep') return [allowRules(['SweepTickRule'])];
  if (name !== 'interruption') return [];
  // A message here drains a node, so even a principal that may write to every queue in the account is refused.
  const rules = Object.keys(NOTICE_PATTERNS);
  return [
    allowRules(rules),
    { Effect: 'Deny', Principal: '*', ...send, Condition: { ArnNotEquals: fromRules(rules) } },
  ];
}
