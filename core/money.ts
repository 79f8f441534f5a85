/** Prices, in dollars. */

/** Drops the noise that floating-point sums leave. */
export function toMicrodollar(dollars: number): number {
  return Math.round(dollars * 1e6) / 1e6;
}
