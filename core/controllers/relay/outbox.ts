/** Sends the relay's wakes to the queues. */

import { describeError } from '../../base/errors.ts';
import type { Context } from '../../ports/context.ts';
import type { Wake } from '../../ports/runtime.ts';
import { Alarm, backoffMs, NEVER } from './waiting.ts';

interface Entry {
  readonly wake: Wake;
  readonly notBefore: number;
  readonly dueAt: number;
}

/** No wake asks for more spacing than this, so older sends are forgotten. */
const SEND_MEMORY_MS = 5000;

/** Wakes on their way to the queues. Equal ones become one, and a failed send is tried until the relay ends. */
export class Outbox {
  readonly #context: Context;
  readonly #alarm: Alarm;
  readonly #entries = new Map<string, Entry>();
  readonly #sentAt = new Map<string, number>();
  #failures = 0;
  #retryAt = 0;

  constructor(context: Context) {
    this.#context = context;
    this.#alarm = new Alarm(context.clock);
  }

  /** It may wait `lingerMs` for others to go with it, and does wait until `spacingMs` after its last send. */
  add(wake: Wake, { lingerMs = 0, spacingMs = 0 } = {}): void {
    const key = JSON.stringify(wake);
    const notBefore = (this.#sentAt.get(key) ?? -NEVER) + spacingMs;
    this.#keep(key, { wake, notBefore, dueAt: Math.max(this.#context.clock.now() + lingerMs, notBefore) });
  }

  async run(signal: AbortSignal): Promise<void> {
    const { clock } = this.#context;
    signal.addEventListener('abort', () => this.#alarm.wakeBy(0), { once: true });
    while (!signal.aborted) {
      const soonest = [...this.#entries.values()].reduce((time, { dueAt }) => Math.min(time, dueAt), NEVER);
      const dueAt = Math.max(soonest, this.#retryAt);
      if (dueAt > clock.now()) await this.#alarm.sleepUntil(dueAt);
      else await this.#send(clock.now());
    }
  }

  /** Sends all that is left, once. Gives whether that worked. */
  flush(): Promise<boolean> {
    return this.#send(NEVER);
  }

  async #send(time: number): Promise<boolean> {
    const { clock, log, queues, random } = this.#context;
    const batch = [...this.#entries].filter(([, { notBefore }]) => notBefore <= time);
    if (batch.length === 0) return true;
    const now = clock.now();
    for (const [key, at] of this.#sentAt) if (now - at > SEND_MEMORY_MS) this.#sentAt.delete(key);
    // They leave before the call, so that a change during it gets a wake of its own.
    for (const [key] of batch) {
      this.#entries.delete(key);
      this.#sentAt.set(key, now);
    }
    try {
      await queues.send(batch.map(([, { wake }]) => wake));
      this.#failures = 0;
      return true;
    } catch (error) {
      for (const [key, entry] of batch) this.#keep(key, entry);
      this.#retryAt = clock.now() + backoffMs(++this.#failures, random);
      log.warn('failed sending wakes', { count: batch.length, error: describeError(error) });
      return false;
    }
  }

  #keep(key: string, entry: Entry): void {
    if ((this.#entries.get(key)?.dueAt ?? NEVER) <= entry.dueAt) return;
    this.#entries.set(key, entry);
    this.#alarm.wakeBy(entry.dueAt);
  }
}
