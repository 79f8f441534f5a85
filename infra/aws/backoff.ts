import { setTimeout } from 'node:timers/promises';

const FIRST_WAIT_MS = 20;

/** Waits a random time that doubles with each attempt, so that callers who collided do not collide again. */
export function backOff(attempt: number): Promise<void> {
  return setTimeout(Math.random() * FIRST_WAIT_MS * 2 ** (attempt - 1));
}
