import { memo } from '../../base/memo.ts';
import type { Reading } from './reading.ts';

/** More than the pools or classes of a large cluster. Past it, all are read afresh. */
const MAX_REMEMBERED = 500;

/**
 * Every pass reads the same few manifests from a new snapshot, and a schema is slow. An object with a UID has come
 * from an API server as JSON, so its text says all that there is to say about it.
 */
export function rememberingRecent<T>(read: (raw: unknown) => Reading<T>): (raw: unknown) => Reading<T> {
  const byText = new Map<string, Reading<T>>();
  return (raw) => {
    if (!(raw as { metadata?: { uid?: unknown } } | undefined)?.metadata?.uid) return read(raw);
    if (byText.size > MAX_REMEMBERED) byText.clear();
    return memo(byText, JSON.stringify(raw), () => read(raw));
  };
}
