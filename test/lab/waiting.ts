import { setTimeout as sleep } from 'node:timers/promises';

const PAUSE_MS = 300;

/** Repeats `check` until it stops throwing, and gives its result. On timeout, the last failure says what was wrong. */
export async function eventually<T>(
  what: string,
  check: () => Promise<T> | T,
  signal: AbortSignal,
  timeoutMs = 120_000,
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    signal.throwIfAborted();
    try {
      return await check();
    } catch (cause) {
      if (Date.now() > deadline) throw new Error(`waited ${timeoutMs / 1000} s for: ${what}\n${cause}`, { cause });
    }
    await sleep(PAUSE_MS);
  }
}

/** Resolves early when the signal aborts. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {});
}
