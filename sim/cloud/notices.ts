import { formatTime, MINUTE_MS, SECOND_MS } from '../../core/base/time.ts';
import type { StateReason } from '../../core/model/ec2.ts';
import type { VirtualClock } from '../clock.ts';
import type { Machines } from './machines.ts';
import type { FakeQueues } from './queues.ts';

const ACCOUNT_ID = '123456789012';
const DELIVERY_MS = SECOND_MS / 2;
const SPOT_NOTICE_MS = 2 * MINUTE_MS;
export const SPOT_TERMINATION: StateReason = {
  code: 'Server.SpotInstanceTermination',
  message: 'Server.SpotInstanceTermination: Spot instance termination',
};

/** What EC2 and AWS Health send through EventBridge, as the stack's rules pass it to the interruption queue. */
export class Notices {
  /** Told of each instance whose end is announced, whether or not the notice arrives. */
  onWarning: (id: string) => void = () => {};

  readonly #clock: VirtualClock;
  readonly #region: string;
  readonly #machines: Machines;
  readonly #queues: FakeQueues;
  #count = 0;

  constructor(clock: VirtualClock, region: string, machines: Machines, queues: FakeQueues) {
    this.#clock = clock;
    this.#region = region;
    this.#machines = machines;
    this.#queues = queues;
    machines.onChange(({ id, state }) => {
      if (state !== 'pending' && state !== 'running')
        this.#sendFromEc2('EC2 Instance State-change Notification', id, { state });
    });
  }

  /** Warns, and takes the instance two minutes later. */
  reclaimSpot(id: string): void {
    this.#reclaim('EC2 Spot Instance Interruption Warning', id, SPOT_TERMINATION);
  }

  reclaimReserved(id: string): void {
    this.#reclaim('EC2 Capacity Reservation Instance Interruption Warning', id);
  }

  recommendRebalance(id: string): void {
    this.#sendFromEc2('EC2 Instance Rebalance Recommendation', id, {});
  }

  scheduleRetirement(id: string): void {
    this.onWarning(id);
    this.#send('aws.health', 'AWS Health Event', id, {
      eventArn: `arn:aws:health:${this.#region}::event/EC2/AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED/${id}`,
      service: 'EC2',
      eventTypeCode: 'AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED',
      eventTypeCategory: 'scheduledChange',
      affectedEntities: [{ entityValue: id }],
    });
  }

  #reclaim(detailType: string, id: string, stateReason?: StateReason): void {
    this.onWarning(id);
    this.#sendFromEc2(detailType, id, { 'instance-action': 'terminate' });
    this.#clock.after(SPOT_NOTICE_MS, () => this.#machines.terminate(id, 'ec2', stateReason));
  }

  #sendFromEc2(detailType: string, id: string, detail: object): void {
    const arn = `arn:aws:ec2:${this.#region}:${ACCOUNT_ID}:instance/${id}`;
    this.#send('aws.ec2', detailType, arn, { 'instance-id': id, ...detail });
  }

  #send(source: string, detailType: string, resource: string, detail: object): void {
    const envelope = {
      version: '0',
      id: `00000000-0000-4000-8000-${String(++this.#count).padStart(12, '0')}`,
      'detail-type': detailType,
      source,
      account: ACCOUNT_ID,
      time: formatTime(this.#clock.now()),
      region: this.#region,
      resources: [resource],
      detail,
    };
    this.#queues.enqueue('interruption', JSON.stringify(envelope), DELIVERY_MS);
  }
}
