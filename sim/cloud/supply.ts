import { quotaOf } from '../../core/decide/instance-types/quotas.ts';
import type { Refusal } from '../../core/ports/account.ts';
import type { FakeAccount } from './account.ts';
import { isAlive, type Machines } from './machines.ts';
import type { FakeMarket, Purchase } from './market.ts';

/** Rules out whatever matches all of its fields. */
export interface Scarcity {
  readonly instanceType?: string;
  readonly zone?: string;
  readonly capacityType?: 'spot' | 'on-demand';
  /** EC2's error code, if not `InsufficientInstanceCapacity`. */
  readonly code?: string;
}

/** A policy that forbids whatever matches all of its fields. The code is `UnauthorizedOperation` unless it is given. */
interface Denial extends Scarcity {
  readonly subnetId?: string;
  readonly message?: string;
  /** A call that has any such override is refused as a whole, and is not told which one it was. */
  readonly wholeCall?: boolean;
}

const DENIED = 'You are not authorized to perform this operation, with an explicit deny in a service control policy.';

/** What EC2 can deliver at the moment. */
export class Supply {
  readonly shortages = new Set<Scarcity>();
  readonly denials = new Set<Denial>();
  /** The most vCPUs, by quota: `spot Standard`, `on-demand G and VT` and so on. Others are unlimited. */
  readonly quotas = new Map<string, number>();

  readonly #market: FakeMarket;
  readonly #account: FakeAccount;
  readonly #usedVcpus = new Map<string, number>();

  constructor(market: FakeMarket, account: FakeAccount, machines: Machines) {
    this.#market = market;
    this.#account = account;
    machines.onChange((machine, before) => {
      const change = Number(isAlive(machine)) - Number(before !== undefined && isAlive(before));
      if (machine.reservationId) {
        account.changeFreeCount(machine.reservationId, -change);
      } else {
        const quota = quotaFor(machine);
        this.#usedVcpus.set(quota, (this.#usedVcpus.get(quota) ?? 0) + change * this.#vcpusOf(machine));
      }
    });
  }

  denialOf(purchase: Purchase, subnetId: string, wholeCall: boolean): Refusal | undefined {
    const denial = [...this.denials].find(
      (each) =>
        (each.wholeCall ?? false) === wholeCall && (each.subnetId ?? subnetId) === subnetId && rulesOut(each, purchase),
    );
    return denial && { code: denial.code ?? 'UnauthorizedOperation', message: denial.message ?? DENIED };
  }

  /** Undefined if it can be had. */
  whyNot(purchase: Purchase, subnetId: string, reservationId: string | undefined): Refusal | undefined {
    const { instanceType, zone, spot } = purchase;
    const denial = this.denialOf(purchase, subnetId, false);
    if (denial) return denial;
    const subnet = this.#account.subnets.find(({ id }) => id === subnetId);
    if (!subnet) return { code: 'InvalidSubnetID.NotFound', message: `The subnet ID '${subnetId}' does not exist` };
    if (subnet.freeAddresses === 0) {
      return {
        code: 'InsufficientFreeAddressesInSubnet',
        message: `There are not enough free addresses in ${subnetId}.`,
      };
    }
    if (reservationId) {
      const isFree = this.#account.reservations.some(({ id, freeCount }) => id === reservationId && freeCount > 0);
      return isFree
        ? undefined
        : { code: 'ReservationCapacityExceeded', message: `${reservationId} has no capacity left.` };
    }
    if (this.#market.priceOf(purchase) === undefined) {
      return { code: 'Unsupported', message: `${instanceType} is not supported in ${zone}.` };
    }
    const quota = quotaFor(purchase);
    const limit = this.quotas.get(quota);
    if (limit !== undefined && (this.#usedVcpus.get(quota) ?? 0) + this.#vcpusOf(purchase) > limit) {
      const code = spot ? 'MaxSpotInstanceCountExceeded' : 'VcpuLimitExceeded';
      return { code, message: `You have requested more vCPU capacity than your limit of ${limit} allows.` };
    }
    const shortage = [...this.shortages].find((each) => rulesOut(each, purchase));
    const message = `There is not enough ${instanceType} capacity in ${zone}.`;
    return shortage && { code: shortage.code ?? 'InsufficientInstanceCapacity', message };
  }

  #vcpusOf({ instanceType }: Purchase): number {
    return this.#market.recordOf(instanceType)?.VCpuInfo.DefaultVCpus ?? 0;
  }
}

function quotaFor({ instanceType, spot }: Purchase): string {
  return quotaOf(instanceType, spot ? 'spot' : 'on-demand');
}

function rulesOut({ instanceType, zone, capacityType }: Scarcity, purchase: Purchase): boolean {
  return (
    (instanceType ?? purchase.instanceType) === purchase.instanceType &&
    (zone ?? purchase.zone) === purchase.zone &&
    (capacityType === undefined || (capacityType === 'spot') === purchase.spot)
  );
}
