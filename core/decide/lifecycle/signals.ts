/** What each of AWS's notices means. */

import type { AwsNotice } from '../../../events/notices.ts';
import type { Cause } from '../../model/claim.ts';

export interface Signal extends Cause {
  readonly instanceId: string;
  /**
   * `reclaim`: EC2 is about to take the instance. `end`: it is stopping or gone. `retire`: it has a scheduled event,
   * and should be drained. `rebalance`: it is at a higher risk of interruption.
   */
  readonly action: 'reclaim' | 'end' | 'retire' | 'rebalance';
}

const STATE_REASONS: ReadonlyMap<string, string> = new Map([
  ['stopping', 'InstanceStopping'],
  ['stopped', 'InstanceStopping'],
  ['shutting-down', 'InstanceTerminating'],
  ['terminated', 'InstanceTerminating'],
]);

export function signalsOf(notice: AwsNotice): Signal[] {
  if (notice['detail-type'] === 'AWS Health Event') {
    const { service, eventTypeCategory, eventTypeCode = 'a scheduled change', affectedEntities } = notice.detail;
    if (service !== 'EC2' || eventTypeCategory !== 'scheduledChange') return [];
    const cause = { reason: 'InstanceUnhealthy', message: `AWS Health announced ${eventTypeCode}.` };
    return affectedEntities.map(({ entityValue }) => ({ instanceId: entityValue, action: 'retire', ...cause }));
  }
  const instanceId = notice.detail['instance-id'];
  switch (notice['detail-type']) {
    case 'EC2 Spot Instance Interruption Warning':
      return [
        {
          instanceId,
          action: 'reclaim',
          reason: 'SpotInterrupted',
          message: 'EC2 is taking the spot instance back in 2m.',
        },
      ];
    case 'EC2 Capacity Reservation Instance Interruption Warning': {
      const message = 'EC2 is taking the capacity reservation back.';
      return [{ instanceId, action: 'reclaim', reason: 'CapacityReservationInstanceInterrupted', message }];
    }
    case 'EC2 Instance Rebalance Recommendation': {
      const message = 'EC2 says that the spot instance is at a higher risk of interruption.';
      return [{ instanceId, action: 'rebalance', reason: 'SpotRebalanceRecommendation', message }];
    }
    case 'EC2 Instance State-change Notification':
      return stateSignals(instanceId, notice.detail.state);
  }
}

export function stateSignals(instanceId: string, state: string): Signal[] {
  const reason = STATE_REASONS.get(state);
  return reason ? [{ instanceId, action: 'end', reason, message: `The instance is ${state}.` }] : [];
}
