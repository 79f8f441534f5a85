/** What a node costs, and what that is made of. Every amount is in dollars an hour. */

/** They add up to the price. A discount is negative. */
export interface PriceParts {
  /** The catalog's spot or on-demand price. Absent if it has none, and a NodeOverlay sets the whole price. */
  readonly list?: number;
  /** Takes off nearly all of the list price, as a capacity reservation is paid for whether it is used or not. */
  readonly reservation: number;
  /** What a NodeOverlay adds or takes off. */
  readonly overlay: number;
}

export interface Price {
  readonly perHour: number;
  readonly parts: PriceParts;
}

/** How a node was bought, as far as its labels or its instance say. */
export interface Purchase {
  readonly instanceType?: string;
  readonly zone?: string;
  readonly capacityType?: string;
}
