/** Sets of offers. Equal sets are one object and operations are remembered, so narrowing a node is a look-up. */

import { groupBy } from '../order.ts';
import { memo } from './memo.ts';
import type { Offer } from './offers.ts';
import { fits, type Vector } from './vectors.ts';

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
    this.#offers ??= this.#market.offers.filter((offer) => this.has(offer));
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
      both = this.#market.intern(this.#bits.map((word, index) => word & (other.#bits[index] ?? 0)));
      this.#ands.set(other, both);
    }
    return both;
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
  /** The order in which pods try offers: by weight, and within a weight reserved capacity first. */
  readonly tiers: readonly OfferSet[];
  readonly #byBits = new Map<string, OfferSet>();
  readonly #byName = new Map<string, OfferSet>();
  readonly #splits = new Map<string, Split>();

  constructor(offers: readonly Offer[], resources: readonly string[]) {
    this.offers = offers;
    this.resources = resources;
    this.all = this.setOf(offers);
    const tiers = groupBy(offers, ({ template, offering }) => 2 * template.weight + (offering.reservation ? 1 : 0));
    this.tiers = [...tiers].sort(([a], [b]) => b - a).map(([, members]) => this.setOf(members));
  }

  /** How much it has remembered. */
  get size(): number {
    return this.#byBits.size + this.#byName.size + this.#splits.size;
  }

  /** The offers that pass a test. The name must say all that the test depends on: the result outlives the plan. */
  where(name: string, test: (offer: Offer) => boolean): OfferSet {
    return memo(this.#byName, name, () => this.setOf(this.offers.filter(test)));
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
    return memo(this.#byBits, bits.join(), () => new OfferSet(this, bits, this.#byBits.size));
  }
}

/** The offers in the same domain as this one. */
export function peersOf(split: Split, offer: Offer): OfferSet {
  const peers = split.setByDomain.get(split.domainByRank[offer.rank]);
  if (!peers) throw new Error(`the offer of ${offer.type.name} belongs to another market`);
  return peers;
}
