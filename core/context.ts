import type { Account } from './ports/account.ts';
import type { Fleet } from './ports/fleet.ts';
import type { Kube } from './ports/kube.ts';
import type { Market } from './ports/market.ts';
import type { Metrics } from './ports/metrics.ts';
import type { Bucket, Bus, Clock, Log, Queues, Random, RelayStarter } from './ports/runtime.ts';
import type { Tables } from './ports/tables.ts';
import type { Settings } from './settings.ts';

/** All that a workflow may touch. A warm function keeps one context, so it is also the key of in-memory caches. */
export interface Context {
  readonly settings: Settings;
  readonly clock: Clock;
  readonly random: Random;
  readonly log: Log;
  readonly metrics: Metrics;
  readonly kube: Kube;
  readonly fleet: Fleet;
  readonly account: Account;
  readonly market: Market;
  readonly tables: Tables;
  readonly bucket: Bucket;
  readonly queues: Queues;
  readonly bus: Bus;
  readonly relay: RelayStarter;
}
