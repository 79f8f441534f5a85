/** What EC2 sells in the region, and at what prices. */

import type { InstanceRecord } from '../model/instance-record.ts';

export interface TypeInZone {
  readonly instanceType: string;
  readonly zone: string;
}

export interface SpotPrice extends TypeInZone {
  readonly price: number;
}

/** What EC2 sells in the region. Each call reads every page, or throws. Prices are for an hour of Linux. */
export interface Market {
  instanceTypes(): Promise<readonly InstanceRecord[]>;
  offerings(): Promise<readonly TypeInZone[]>;
  /** By instance type. This alone comes from the Pricing API, which not every network can reach. */
  onDemandPrices(): Promise<ReadonlyMap<string, number>>;
  spotPrices(): Promise<readonly SpotPrice[]>;
}
