import { ServiceError } from '../../core/base/errors.ts';
import { memo } from '../../core/base/memo.ts';
import { SECOND_MS } from '../../core/base/time.ts';
import { MAX_DELAY_MS, type Queues, type Wake } from '../../core/ports/runtime.ts';
import type { QueueName } from '../../events/messages.ts';
import { MAX_RECEIVES, WORKERS } from '../../functions/wiring.ts';
import type { Cancel, VirtualClock } from '../clock.ts';
import type { Lineage } from '../lambda/loops.ts';

export interface QueuedMessage {
  readonly id: string;
  readonly queue: QueueName;
  readonly body: string;
  readonly sentAt: number;
  readonly receiveCount: number;
  /** Of the invocation that sent it, if one did. */
  readonly lineage?: Lineage;
}

/** The stack's standard SQS queues, with their delays, visibility timeouts and dead-letter queues. */
export class FakeQueues implements Queues {
  /** Every wake that was accepted. */
  readonly sent: Wake[] = [];
  readonly deadLetters: QueuedMessage[] = [];
  /** The extra delay of each copy of a message that will arrive: none loses it, and two repeat it. */
  deliveries: (queue: QueueName, body: string) => readonly number[] = () => [0];
  onVisible: (queue: QueueName) => void = () => {};

  readonly #clock: VirtualClock;
  readonly #visible = new Map<QueueName, QueuedMessage[]>();
  readonly #inFlight = new Map<string, Cancel>();
  #messageCount = 0;

  constructor(clock: VirtualClock) {
    this.#clock = clock;
  }

  async send(wakes: readonly Wake[], lineage?: Lineage): Promise<void> {
    for (const wake of wakes) {
      const delayMs = Math.ceil((wake.delayMs ?? 0) / SECOND_MS) * SECOND_MS;
      if (!(delayMs >= 0 && delayMs <= MAX_DELAY_MS)) {
        throw new ServiceError('InvalidParameterValue', `a delay must be from 0 to ${MAX_DELAY_MS} ms, not ${delayMs}`);
      }
      this.sent.push(wake);
      this.enqueue(wake.queue, JSON.stringify(wake.message), delayMs, lineage);
    }
  }

  /** Sends any text, as EventBridge does. */
  enqueue(queue: QueueName, body: string, delayMs = 0, lineage?: Lineage): void {
    for (const extraMs of this.deliveries(queue, body)) {
      const message = {
        id: `message-${++this.#messageCount}`,
        queue,
        body,
        sentAt: this.#clock.now(),
        receiveCount: 0,
        lineage,
      };
      if (delayMs + extraMs === 0) this.#show(message);
      else this.#clock.after(delayMs + extraMs, () => this.#show(message));
    }
  }

  visible(queue: QueueName): readonly QueuedMessage[] {
    return this.#visible.get(queue) ?? [];
  }

  /** Hides the messages that it gives. Those not deleted within the visibility timeout come back. */
  receive(queue: QueueName, most: number): QueuedMessage[] {
    return (this.#visible.get(queue)?.splice(0, most) ?? []).map((waiting) => {
      const message = { ...waiting, receiveCount: waiting.receiveCount + 1 };
      const cancel = this.#clock.after(WORKERS[queue].visibilitySeconds * SECOND_MS, () => this.#giveBack(message));
      this.#inFlight.set(message.id, cancel);
      return message;
    });
  }

  delete(message: QueuedMessage): void {
    this.#inFlight.get(message.id)?.();
    this.#inFlight.delete(message.id);
  }

  #giveBack(message: QueuedMessage): void {
    this.#inFlight.delete(message.id);
    if (message.receiveCount >= MAX_RECEIVES) this.deadLetters.push(message);
    else this.#show(message);
  }

  #show(message: QueuedMessage): void {
    memo(this.#visible, message.queue, () => []).push(message);
    this.onVisible(message.queue);
  }
}
