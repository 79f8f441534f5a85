/** What SQS and EventBridge may do to a message. Late messages arrive out of order. */

import type { Random } from '../../../core/base/random-text.ts';
import { MINUTE_MS, SECOND_MS } from '../../../core/base/time.ts';
import { between } from '../../random.ts';
import { drawRate, type Episode, LONG } from '../stage.ts';

function upsetMessages(delaysOf: (random: Random) => readonly number[]): Episode {
  return ({ world: { queues }, random, struck, lasts }) => {
    const rate = random() < 0.2 ? 1 : drawRate(random);
    const earlier = queues.deliveries;
    let isOn = true;
    queues.deliveries = (queue, body) => {
      if (!isOn || random() >= rate) return earlier(queue, body);
      struck(`to ${queue}`);
      return delaysOf(random);
    };
    lasts(LONG, () => {
      isOn = false;
    });
  };
}

export const MESSAGE_FAULTS = {
  'message-lost': upsetMessages(() => []),
  'message-repeated': upsetMessages((random) => [0, between(random, [0, 100]), between(random, [0, 2 * MINUTE_MS])]),
  'message-late': upsetMessages((random) => [between(random, [SECOND_MS, 3 * MINUTE_MS])]),
} satisfies Record<string, Episode>;
