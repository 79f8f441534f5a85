/** Kubernetes quantities, such as `500m` and `64Gi`. */

const QUANTITY = /^([+-]?)(\d+\.?\d*|\.\d+)(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d+))?$/;
const DECIMAL_EXPONENTS: Readonly<Record<string, number>> = {
  n: -9,
  u: -6,
  m: -3,
  k: 3,
  M: 6,
  G: 9,
  T: 12,
  P: 15,
  E: 18,
};
const BINARY_SUFFIXES = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
/** Far past the 2^63 that Kubernetes can hold. They bound the arithmetic that one value can ask for. */
const MAX_LENGTH = 64;
const MAX_EXPONENT = 100;

export type Quantity = string | number;

/**
 * Reads a Kubernetes quantity in units of 10^-`decimals`, or gives undefined if it is not one.
 * The arithmetic is exact, and a remainder rounds away from zero, as it does in kube-scheduler.
 */
export function parseQuantity(quantity: Quantity, decimals = 0): number | undefined {
  const text = String(quantity);
  const match = text.length <= MAX_LENGTH ? QUANTITY.exec(text) : null;
  if (!match) return undefined;
  const [, sign, digits = '', binary = '', decimal = '', written = '0'] = match;
  if (Math.abs(Number(written)) > MAX_EXPONENT) return undefined;
  const [whole = '', fraction = ''] = digits.split('.');
  const exponent = (DECIMAL_EXPONENTS[decimal] ?? Number(written)) + decimals - fraction.length;
  const mantissa = BigInt(whole + fraction) * 1024n ** BigInt(BINARY_SUFFIXES.indexOf(binary) + 1);
  const scale = 10n ** BigInt(Math.abs(exponent));
  const magnitude = exponent >= 0 ? mantissa * scale : (mantissa + scale - 1n) / scale;
  return Number(sign === '-' ? -magnitude : magnitude);
}

/** Writes a whole number of bytes with the largest binary suffix that keeps it exact. */
export function formatBytes(bytes: number): string {
  const power = bytes === 0 ? -1 : BINARY_SUFFIXES.findLastIndex((_, index) => bytes % 1024 ** (index + 1) === 0);
  return `${bytes / 1024 ** (power + 1)}${BINARY_SUFFIXES[power] ?? ''}`;
}
