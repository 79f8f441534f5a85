/** Sets of offers. Equal sets are one object and operations are remembered, so narrowing a node is a look-up. */

import type { Requirement } from '../kubernetes/objects.ts';
import { allowsValue } from '../kubernetes/selectors.ts';
import { memo } from '../memo.ts';
import { groupBy } from '../order.ts';
import type { Offer } from './offers.ts';
import { fits, type Vector } from './vectors.ts';

const HASH_PRIME = 16_777_619;

/** The offers, divided by the topology domain that each would be in. `undefined` stands for none. */
export interface Split {
  readonly setByDomain: ReadonlyMap<string | undefined, OfferSet>;
  readonly domainByRank: readonly (string | undefined)[];
}

export class OfferSet {
  readonly id: number;
  readonly empty: boolean;
  readonly #market: Market;
  readonly #bits: Uint32Array;
  readonly #ands = new Map<OfferSet, OfferSet>();
  #offers: readonly Offer[] | undefined;
  #frontier: readonly Offer[] | undefined;
  #ceiling: Vector | undefined;
  #complement: OfferSet | undefined;

  constructor(market: Market, bits: Uint32Array, id: number) {
    this.id = id;
    this.empty = bits.every((word) => word === 0);
    this.#market = market;
    this.#bits = bits;
  }

  /** Cheapest first. */
  get offers(): readonly Offer[] {
    if (!this.#offers) {
      const { offers } = this.#market;
      const members: Offer[] = [];
      this.#bits.forEach((word, index) => {
        if (word === 0) return;
        for (const offer of offers.slice(32 * index, 32 * (index + 1))) if (this.has(offer)) members.push(offer);
      });
      this.#offers = members;
    }
    return this.#offers;
  }

  /** The offers for which no cheaper one has as much room. */
  get frontier(): readonly Offer[] {
    if (!this.#frontier) {
      const kept: Offer[] = [];
      for (const offer of this.offers) if (!kept.findLast(({ room }) => fits(offer.room, room))) kept.push(offer);
      this.#frontier = kept;
    }
    return this.#frontier;
  }

  /** The most room of each resource that any of the offers has. */
  get ceiling(): Vector {
    if (!this.#ceiling) {
      const most = new Float64Array(this.#market.resources.length);
      for (const { room } of this.offers) {
        for (let d = 0; d < most.length; d++) most[d] = Math.max(most[d] ?? 0, room[d] ?? 0);
      }
      this.#ceiling = most;
    }
    return this.#ceiling;
  }

  has({ rank }: Offer): boolean {
    return ((this.#bits[rank >>> 5] ?? 0) & (1 << (rank & 31))) !== 0;
  }

  and(other: OfferSet): OfferSet {
    if (other === this) return this;
    let both = this.#ands.get(other);
    if (!both) {
      both = this.overlaps(other)
        ? this.#market.intern(this.#bits.map((word, at) => word & (other.#bits[at] ?? 0)))
        : this.#market.none;
      this.#ands.set(other, both);
    }
    return both;
  }

  overlaps(other: OfferSet): boolean {
    for (let index = 0; index < this.#bits.length; index++)
      if ((this.#bits[index] ?? 0) & (other.#bits[index] ?? 0)) return true;
    return false;
  }

  holdsExactly(bits: Uint32Array): boolean {
    for (let index = 0; index < bits.length; index++) if (bits[index] !== this.#bits[index]) return false;
    return true;
  }

  without(other: OfferSet): OfferSet {
    other.#complement ??= this.#market.intern(this.#market.all.#bits.map((word, at) => word & ~(other.#bits[at] ?? 0)));
    return this.and(other.#complement);
  }

  /** The position in `offers` of the first one at or after this rank. */
  positionOf(rank: number): number {
    const { offers } = this;
    let low = 0;
    for (let high = offers.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if ((offers[middle]?.rank ?? rank) < rank) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** All the offers of all pools. */
export class Market {
  readonly offers: readonly Offer[];
  /** The names behind every vector. */
  readonly resources: readonly string[];
  readonly all: OfferSet;
  readonly none: OfferSet;
  readonly reserved: OfferSet;
  /** By their pool's weight, heaviest first. */
  readonly tiers: readonly OfferSet[];
  #setCount = 0;
  readonly #byHash = new Map<number, OfferSet[]>();
  readonly #byName = new Map<string, OfferSet>();
  readonly #splits = new Map<string, Split>();

  constructor(offers: readonly Offer[], resources: readonly string[]) {
    this.offers = offers;
    this.resources = resources;
    this.all = this.setOf(offers);
    this.none = this.setOf([]);
    this.reserved = this.setOf(offers.filter(({ offering }) => offering.reservation));
    const byWeight = [...groupBy(offers, ({ template }) => template.weight)].sort(([a], [b]) => b - a);
    this.tiers = byWeight.map(([, members]) => this.setOf(members));
  }

  /** How much it has remembered. */
  get size(): number {
    return this.#setCount + this.#byName.size + this.#splits.size;
  }

  /** The offers that pass a test. The name must say all that the test depends on: the result outlives the plan. */
  where(name: string, test: (offer: Offer) => boolean): OfferSet {
    return memo(this.#byName, name, () => this.setOf(this.offers.filter(test)));
  }

  /** It reads each label once for all requirements, which counts where many pods each name their own value. */
  meeting(requirement: Requirement): OfferSet {
    const { key } = requirement;
    return memo(this.#byName, JSON.stringify(requirement), () => {
      const { setByDomain } = this.split(`label ${key}`, ({ read }) => read(key));
      return this.setOf(
        [...setByDomain].flatMap(([value, set]) => (allowsValue(requirement, value) ? set.offers : [])),
      );
    });
  }

  /** The name is held to the same rule as in `where`. */
  split(name: string, domainOf: (offer: Offer) => string | undefined): Split {
    return memo(this.#splits, name, () => {
      const domainByRank = this.offers.map(domainOf);
      const members = groupBy(this.offers, ({ rank }) => domainByRank[rank]);
      return { domainByRank, setByDomain: new Map([...members].map(([name, some]) => [name, this.setOf(some)])) };
    });
  }

  setOf(offers: readonly Offer[]): OfferSet {
    const bits = new Uint32Array(Math.ceil(this.offers.length / 32));
    for (const { rank } of offers) bits[rank >>> 5] = (bits[rank >>> 5] ?? 0) | (1 << (rank & 31));
    return this.intern(bits);
  }

  intern(bits: Uint32Array): OfferSet {
    let hash = 0;
    for (let index = 0; index < bits.length; index++)
      hash = Math.imul(hash ^ (hash >>> 15) ^ (bits[index] ?? 0), HASH_PRIME);
    const alike = memo(this.#byHash, hash, (): OfferSet[] => []);
    const set = alike.find((known) => known.holdsExactly(bits)) ?? new OfferSet(this, bits, this.#setCount++);
    if (!alike.includes(set)) alike.push(set);
    return set;
  }
}

/** The offers in the same domain as this one. */
export function peersOf(split: Split, offer: Offer): OfferSet {
  const peers = split.setByDomain.get(split.domainByRank[offer.rank]);
  if (!peers) throw new Error(`the offer of ${offer.type.name} belongs to another market`);
  return peers;
}
