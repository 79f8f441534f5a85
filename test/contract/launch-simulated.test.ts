import { describe } from 'vitest';
import { bundledCatalog } from '../../core/decide/instance-types/bundled.ts';
import { VirtualClock } from '../../sim/clock.ts';
import { FakeAccount } from '../../sim/cloud/account.ts';
import { FakeFleet } from '../../sim/cloud/fleet.ts';
import { FakeMarket } from '../../sim/cloud/market.ts';
import { seededRandom } from '../../sim/random.ts';
import { fleetContract } from './fleet.ts';

describe('simulated fleet', () =>
  fleetContract(() => {
    const clock = new VirtualClock();
    const account = new FakeAccount(clock, bundledCatalog());
    const fleet = new FakeFleet(clock, seededRandom(1), new FakeMarket(bundledCatalog()), account);
    return { fleet, subnet: account.subnets[0], imageId: 'ami-1', settle: () => clock.runFor(300_000) };
  }));
