/**
 * Sets of offers, as bit sets. Equal sets are one object and operations are cached, so narrowing a node's offers is a
 * look-up.
 */

import type { Requirement } from '../../apis/kubernetes/objects.ts';
import { allowsValue } from '../../apis/kubernetes/selectors.ts';
import { groupBy } from '../../base/collections.ts';
import { memo } from '../../base/memo.ts';
import type { CapacityType } from '../../model/instance-type.ts';
import type { Offer } from './offers.ts';
import { ceilingOf, fits, type Vector } from './vectors.ts';

const HASH_PRIME = 16_777_619;

/** The offers, divided by the topology domain that each would be in. `undefined` stands for none. */
export interface DomainSplit {
  readonly setByDomain: ReadonlyMap<string | undefined, OfferSet>;
  readonly domainByRank: readonly (string | undefined)[];
}

export class OfferSet {
  readonly id: number;
  readonly empty: boolean;
  readonly #offerIndex: OfferIndex;
  /** One bit for each offer, by rank. Signed, as the results of bitwise operators are. */
  readonly #bits: Int32Array;
  readonly #ands = new Map<OfferSet, OfferSet>();
  #offers: readonly Offer[] | undefined;
  #sizes: readonly Offer[] | undefined;
  #frontier: readonly Offer[] | undefined;
  #ceiling: Vector | undefined;
  #complement: OfferSet | undefined;

  constructor(offerIndex: OfferIndex, bits: Int32Array, id: number) {
    this.id = id;
    this.empty = bits.every((word) => word === 0);
    this.#offerIndex = offerIndex;
    this.#bits = bits;
  }

  /** Cheapest first. */
  get offers(): readonly Offer[] {
    this.#offers ??= membersOf(this.#bits, this.#offerIndex.offers);
    return this.#offers;
  }

  /** The cheapest offer of each type and size. */
  get sizes(): readonly Offer[] {
    this.#sizes ??= sizesAmong(this.offers);
    return this.#sizes;
  }

  /** The Pareto frontier: the offers for which no cheaper one has as much of every resource. */
  get frontier(): readonly Offer[] {
    this.#frontier ??= frontierOf(this.offers);
    return this.#frontier;
  }

  /** The most room of each resource that any of the offers has. */
  get ceiling(): Vector {
    this.#ceiling ??= ceilingOf(this.offers, this.#offerIndex.resources.length);
    return this.#ceiling;
  }

  has({ rank }: Offer): boolean {
    return ((this.#bits[rank >>> 5] ?? 0) & (1 << (rank & 31))) !== 0;
  }

  and(other: OfferSet): OfferSet {
    if (other === this) return this;
    return memo(this.#ands, other, () => {
      if (!this.overlaps(other)) return this.#offerIndex.none;
      return this.#offerIndex.intern(this.#bits.map((word, at) => word & (other.#bits[at] ?? 0)));
    });
  }

  overlaps(other: OfferSet): boolean {
    for (let index = 0; index < this.#bits.length; index++)
      if ((this.#bits[index] ?? 0) & (other.#bits[index] ?? 0)) return true;
    return false;
  }

  addTo(bits: Int32Array): void {
    for (let index = 0; index < bits.length; index++) bits[index] = (bits[index] ?? 0) | (this.#bits[index] ?? 0);
  }

  holdsExactly(bits: Int32Array): boolean {
    for (let index = 0; index < bits.length; index++) if (bits[index] !== this.#bits[index]) return false;
    return true;
  }

  without(other: OfferSet): OfferSet {
    other.#complement ??= this.#offerIndex.intern(
      this.#offerIndex.all.#bits.map((word, at) => word & ~(other.#bits[at] ?? 0)),
    );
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

/** All the offers of all pools, and the sets that have been made of them. */
export class OfferIndex {
  readonly offers: readonly Offer[];
  /** The resource that each position of a `Vector` stands for. */
  readonly resources: readonly string[];
  readonly all: OfferSet;
  readonly none: OfferSet;
  readonly reserved: OfferSet;
  /** The offers grouped by their pool's weight, highest first. */
  readonly tiers: readonly OfferSet[];
  #setCount = 0;
  readonly #byHash = new Map<number, OfferSet[]>();
  readonly #byName = new Map<string, OfferSet>();
  readonly #splits = new Map<string, DomainSplit>();

  constructor(offers: readonly Offer[], resources: readonly string[]) {
    this.offers = offers;
    this.resources = resources;
    this.all = this.setOf(offers);
    this.none = this.setOf([]);
    this.reserved = this.setOf(offers.filter(({ offering }) => offering.reservation));
    const byWeight = [...groupBy(offers, ({ template }) => template.weight)].sort(([a], [b]) => b - a);
    this.tiers = byWeight.map(([, members]) => this.setOf(members));
  }

  /** How many sets and splits it has cached. */
  get size(): number {
    return this.#setCount + this.#byName.size + this.#splits.size;
  }

  /**
   * The offers that pass a test. The result is cached by name across plans, so the name must include all that the test
   * reads.
   */
  where(name: string, test: (offer: Offer) => boolean): OfferSet {
    return memo(this.#byName, name, () => this.setOf(this.offers.filter(test)));
  }

  boughtAs(capacityType: CapacityType): OfferSet {
    return this.where(capacityType, ({ offering }) => offering.capacityType === capacityType);
  }

  /**
   * The offers that meet a requirement. Each label is read once for all requirements, as many pods may each name their
   * own value.
   */
  meeting(requirement: Requirement): OfferSet {
    const { key } = requirement;
    return memo(this.#byName, JSON.stringify(requirement), () => {
      const { setByDomain } = this.split(`label ${key}`, ({ read }) => read(key));
      return this.unionOf([...setByDomain].flatMap(([value, set]) => (allowsValue(requirement, value) ? set : [])));
    });
  }

  /** Divides the offers by domain. The result is cached by name across plans, as in `where`. */
  split(name: string, domainOf: (offer: Offer) => string | undefined): DomainSplit {
    return memo(this.#splits, name, () => {
      const domainByRank = this.offers.map(domainOf);
      const members = groupBy(this.offers, ({ rank }) => domainByRank[rank]);
      return { domainByRank, setByDomain: new Map([...members].map(([name, some]) => [name, this.setOf(some)])) };
    });
  }

  setOf(offers: readonly Offer[]): OfferSet {
    const bits = this.#noBits();
    for (const { rank } of offers) bits[rank >>> 5] = (bits[rank >>> 5] ?? 0) | (1 << (rank & 31));
    return this.intern(bits);
  }

  unionOf(sets: readonly OfferSet[]): OfferSet {
    const bits = this.#noBits();
    for (const set of sets) set.addTo(bits);
    return this.intern(bits);
  }

  /** The one set that has these bits. */
  intern(bits: Int32Array): OfferSet {
    let hash = 0;
    for (let index = 0; index < bits.length; index++)
      hash = Math.imul(hash ^ (hash >>> 15) ^ (bits[index] ?? 0), HASH_PRIME);
    const alike = memo(this.#byHash, hash, (): OfferSet[] => []);
    const set = alike.find((known) => known.holdsExactly(bits)) ?? new OfferSet(this, bits, this.#setCount++);
    if (!alike.includes(set)) alike.push(set);
    return set;
  }

  #noBits(): Int32Array {
    return new Int32Array(Math.ceil(this.offers.length / 32));
  }
}

function membersOf(bits: Int32Array, all: readonly Offer[]): Offer[] {
  const members: Offer[] = [];
  for (let index = 0; index < bits.length; index++) {
    // Each turn takes the lowest bit that is set, and clears it.
    for (let word = bits[index] ?? 0; word !== 0; word &= word - 1) {
      const offer = all[32 * index + 31 - Math.clz32(word & -word)];
      if (offer) members.push(offer);
    }
  }
  return members;
}

function sizesAmong(offers: readonly Offer[]): Offer[] {
  const types = new Map<Vector, Offer['type']>();
  return offers.filter(({ room, type }) => types.get(room) !== type && types.set(room, type));
}

function frontierOf(offers: readonly Offer[]): Offer[] {
  const kept: Offer[] = [];
  let previous: Vector | undefined;
  for (const offer of offers) {
    // A type's offers in different zones share one room, and mostly follow each other.
    if (offer.room === previous) continue;
    previous = offer.room;
    if (!kept.findLast(({ room }) => fits(offer.room, room))) kept.push(offer);
  }
  return kept;
}

/** The offers in the same domain as this one. */
export function peersOf(split: DomainSplit, offer: Offer): OfferSet {
  const peers = split.setByDomain.get(split.domainByRank[offer.rank]);
  if (!peers) throw new Error(`the offer of ${offer.type.name} belongs to another index`);
  return peers;
}
