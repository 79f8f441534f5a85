import { expect, test } from 'vitest';
import { VirtualClock } from '../../sim/clock.ts';
import { seededRandom } from '../../sim/random.ts';

test('timers fire by time, and then in the order in which they were set', async () => {
  const clock = new VirtualClock(0);
  const random = seededRandom(1);
  const delays = Array.from({ length: 500 }, () => Math.floor(random() * 40));
  const fired = [];
  for (const [index, delay] of delays.entries()) clock.after(delay, () => fired.push([clock.now(), index]));
  await clock.runFor(100);
  expect(fired).toEqual(delays.map((delay, index) => [delay, index]).sort(([a], [b]) => a - b));
  expect(clock.now()).toBe(100);
});

test('a long chain of promises ends before time moves on', async () => {
  const clock = new VirtualClock(0);
  clock.after(11, () => {});
  const work = async () => {
    await clock.sleep(10);
    for (let count = 0; count < 1000; count++) await Promise.resolve();
    return clock.now();
  };
  expect(await clock.run(work())).toBe(10);
});

test('a signal ends a sleep early', async () => {
  const clock = new VirtualClock(0);
  const controller = new AbortController();
  clock.after(5, () => controller.abort());
  await clock.run(clock.sleep(1000, controller.signal));
  expect(clock.now()).toBe(5);
});

test('work that never ends is an error', async () => {
  await expect(new VirtualClock().run(new Promise(() => {}), 1000)).rejects.toThrow('not done after 1000 ms');
});

test('a seed and a stream decide the sequence', () => {
  const draw = (seed, stream) => Array.from({ length: 3 }, seededRandom(seed, stream));
  expect(draw(1, 'a')).toEqual(draw(1, 'a'));
  expect(draw(1, 'a')).not.toEqual(draw(2, 'a'));
  expect(draw(1, 'a')).not.toEqual(draw(1, 'b'));
});
