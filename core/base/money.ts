/** Prices, in dollars, and the one way to print them. */

/** Drops the noise that floating-point sums leave. */
export function toMicrodollar(dollars: number): number {
  return Math.round(dollars * 1e6) / 1e6;
}

/** An amount under a cent gets four decimals, or it would read as nothing. */
export function formatMoney(dollars: number, decimals = 2): string {
  const size = Math.abs(toMicrodollar(dollars));
  const [whole = '', ...fraction] = size.toFixed(size > 0 && size < 0.01 ? 4 : decimals).split('.');
  const digits = [whole.replace(/\B(?=(\d{3})+$)/g, ','), ...fraction].join('.');
  return `${dollars < 0 && size > 0 ? '-' : ''}$${digits}`;
}

export function formatRate(perHour: number | undefined): string {
  return perHour === undefined ? 'no price' : `${formatMoney(perHour, 3)}/h`;
}

/** With `+` or `-`, unless it is zero. */
export function formatRateChange(perHour: number): string {
  return `${toMicrodollar(perHour) > 0 ? '+' : ''}${formatRate(perHour)}`;
}
