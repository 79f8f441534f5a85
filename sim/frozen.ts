/**
 * What JSON would carry of a value, frozen throughout. Parts that are frozen already are shared and not copied, which
 * is what lets the fakes hand one object to every reader.
 */
export function frozen<T>(value: T): T {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return value;
  if (Array.isArray(value)) return Object.freeze(value.map(frozen)) as T;
  const copy: Record<string, unknown> = {};
  for (const key of Object.keys(value)) {
    const field = (value as Record<string, unknown>)[key];
    if (field !== undefined && key !== '__proto__') copy[key] = frozen(field);
  }
  return Object.freeze(copy) as T;
}
