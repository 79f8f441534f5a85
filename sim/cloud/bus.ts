import type { Bus, BusEvent } from '../../core/ports/runtime.ts';
import { frozen } from '../frozen.ts';

/** The event bus, with nobody listening. */
export class FakeBus implements Bus {
  readonly published: BusEvent[] = [];

  async publish(events: readonly BusEvent[]): Promise<void> {
    for (const event of events) this.published.push(frozen(event));
  }
}
